"""Bridges to other engines and frameworks. Each imports its own only when it is used."""
