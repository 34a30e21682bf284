"""The windows of `keeneye play`. Only this package imports pygame."""
