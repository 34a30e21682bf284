"""Gymnasium and PettingZoo environments. `keeneye.rl` is their public face.

A task holds the rules for any number of copies. `single` and `vector` give it Gymnasium's two
interfaces, so both play the same episode from the same seed.
"""
