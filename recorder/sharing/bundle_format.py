"""What a bundle holds, and its limits. docs/sharing.md describes the layout."""

import os
import re
from typing import Annotated, Self
from urllib.parse import quote, unquote_to_bytes

from pydantic import Field

from recorder.model.base import Model
from recorder.model.files import Change, Entry
from recorder.model.score import Rating
from recorder.model.session import Session
from recorder.store.blobs import MAX_BLOB_BYTES
from recorder.store.scores import ScoreRecord

FORMAT = 1
MANIFEST = "recorder-bundle.json"  # the first member, and the only one that is not compressed
RATINGS = "ratings.json.zst"
PAGE_START = '<script type="application/x-recorder-bundle">'
PAGE_GENERATOR = '<meta name="generator" content="recorder'
PAGE_END = "</script>"

MAX_UNPACKED_BYTES = 5_000_000_000
MAX_MEMBERS = 1_000_000  # also the most files in a tree
MAX_JSON_BYTES = 500_000_000
MAX_JSON_VALUES = 5_000_000  # a value takes a few bytes to write, and a hundred to parse; a step has some 25
MAX_BLOCK_BYTES = 100_000_000
MAX_MANIFEST_BYTES = 10_000_000

_UP_TO_NEXT_VALUE = rb'(?:[^",\[{]++|"(?:[^"\\]++|\\.)*+")*+[,\[{]'

SessionId = Annotated[str, Field(pattern=r"^[0-9a-z]{8,64}$")]


class Version(Model):
    """Read before the rest, which a later format may change."""

    format: int = Field(ge=1)


class Manifest(Version):
    sessions: list[SessionId] = Field(fail_fast=True)


class PackedChange(Model):
    at_s: float
    turn: int
    path: str  # percent-encoded, since a name need not be UTF-8
    before: Entry | None
    after: Entry | None
    step: int
    shown: bool
    by_person: bool

    @classmethod
    def of(cls, change: Change) -> Self:
        return cls(**change._replace(path=quote(os.fsencode(change.path)))._asdict())

    def change(self) -> Change:
        return Change(**self.__dict__)._replace(path=os.fsdecode(unquote_to_bytes(self.path)))


# These are rows of the store. Where a row has compressed data, that is a member of its own.
class BlockRow(Model):
    block: int
    started_s: float
    ended_s: float


class LogRow(Model):
    name: str


class TapeRow(Model):
    n: int
    started_s: float
    first_token_s: float | None
    duration_s: float | None
    status: int | None
    detail: str


class PackedSession(Model):
    session: Session
    changes: list[PackedChange] = Field(fail_fast=True)
    scores: list[ScoreRecord] = Field(fail_fast=True)
    terminal: list[BlockRow] = Field(fail_fast=True)
    logs: list[LogRow]
    tape: list[TapeRow] = Field(fail_fast=True)


class PackedRatings(Model):
    ratings: list[Rating] = Field(fail_fast=True)


def session_member(session_id: str) -> str:
    return f"sessions/{session_id}/session.json.zst"


def data_member(session_id: str, table: str, index: int) -> str:
    return f"sessions/{session_id}/{table}/{index}.zst"


def blob_member(hash: str) -> str:
    return f"blobs/{hash}.zst"


def has_too_many_values(text: bytes) -> bool:
    may_have = len(text) > MAX_JSON_VALUES and sum(map(text.count, b",[{")) > MAX_JSON_VALUES
    return may_have and re.match(rb"(?:%s){%d}+" % (_UP_TO_NEXT_VALUE, MAX_JSON_VALUES), text) is not None


def member_limit(name: str) -> int:
    return MAX_JSON_BYTES if name.endswith(".json.zst") else MAX_BLOCK_BYTES if "/terminal/" in name else MAX_BLOB_BYTES
