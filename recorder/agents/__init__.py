"""A folder for each CLI: how to launch it and, apart from that, how to read its log."""
