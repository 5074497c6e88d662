"""Telling which values are secret (shapes, contexts), and finding them again however they are written (search)."""
