"""One module a command, holding a function named `command`; one package a group of commands."""
