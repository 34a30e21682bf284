"""keeneye as a process beside a game. docs/formats/protocol.md describes what passes between."""
