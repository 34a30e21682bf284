"""Builds what players and users get: the wheel with compiled kernels, and the service's folder."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD, DIST = ROOT / "build", ROOT / "dist"
