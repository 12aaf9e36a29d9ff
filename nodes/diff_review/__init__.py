"""What a change that is being made still lacks."""
