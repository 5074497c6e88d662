"""Where agents and checks run: on the host, in bubblewrap or in a container."""
