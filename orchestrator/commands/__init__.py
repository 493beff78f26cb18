"""One module or package for each command, with its flags, its steps and its output."""
