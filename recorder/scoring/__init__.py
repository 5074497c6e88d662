"""Checks, outcomes and their causes, and rescoring."""
