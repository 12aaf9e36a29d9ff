"""Source code as a parser sees it: definitions, references, imports, routes, and which of them refer to which."""
