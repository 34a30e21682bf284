"""`python -m keeneye`, which is the `keeneye` command."""

from keeneye.cli.main import main

if __name__ == "__main__":
    main()
