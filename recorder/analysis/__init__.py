"""Statistics, comparison and triage of stored sessions."""
