"""Sessions as web pages: one offline file to share, and the local viewer. Both use the same templates."""
