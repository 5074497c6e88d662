"""Where each CLI sends its model requests, and how to send them through our server with nothing else changed."""
