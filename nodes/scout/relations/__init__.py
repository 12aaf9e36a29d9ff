"""How files bear on each other: definitions, calls, imports and tests."""
