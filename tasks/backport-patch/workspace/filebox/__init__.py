"""Keeps users' files in one folder."""
