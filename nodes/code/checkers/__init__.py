"""Type checkers, run on a copy of the code so that nothing of the project can start a program."""
