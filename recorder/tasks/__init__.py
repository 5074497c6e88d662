"""Loading tasks from their folders, and making new ones."""
