"""What leaves the store, and what comes back: redaction, bundles, asciicast and ATIF."""
