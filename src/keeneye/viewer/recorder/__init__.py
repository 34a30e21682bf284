"""Recordings for the Rerun viewer. Rerun is imported only when a `Recorder` is made."""

from keeneye.viewer.recorder.recorder import Recorder

__all__ = ["Recorder"]
