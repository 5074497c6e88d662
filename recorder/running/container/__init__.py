"""Bring an agent into a task's container."""
