"""What the parsers of all native logs share."""
