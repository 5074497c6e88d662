"""The task folders of Harbor and Terminal-Bench."""
