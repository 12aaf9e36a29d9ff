"""Source code as a parser sees it: definitions, references, imports, routes and keys, and what they lead to."""
