"""The base of all our pydantic types."""

from pydantic import BaseModel, ConfigDict


class Model(BaseModel):
    # Validators are built on first use, so a command pays only for the types it touches.
    model_config = ConfigDict(defer_build=True)


class WrittenByUser(Model):
    """Read from a file that a person wrote, where an unknown key is a typo."""

    model_config = ConfigDict(extra="forbid")
