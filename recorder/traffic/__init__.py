"""The local model server, the wire protocols that it speaks, the scripted model, and taping and playing back."""
