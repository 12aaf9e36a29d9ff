"""What the project is: its stack, commands and constraints."""
