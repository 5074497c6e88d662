"""Snapshots of a folder, the differences between them, and putting them back."""
