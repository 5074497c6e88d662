"""Make a task of a recorded session."""
