"""The rules of the games that `keeneye play` shows. None of them needs a window."""
