"""What every layer shares: text, versions, HTTP, masking and evidence."""
