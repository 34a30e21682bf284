"""The audit: where a figure can stand, and how soon guards see it. Start at `level_audit.py`."""
