"""The local model server, the wire protocols that it speaks, and the scripted model."""
