"""Making sessions: one under a pty, a batch of them, or a recording of the user's own."""
