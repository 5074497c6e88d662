"""The sandbox of a task that has an image of its own, through podman or docker."""
