"""The `keeneye` command."""
