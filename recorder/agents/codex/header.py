"""The first record of a rollout file, which says whose thread it is."""

from recorder.agents.parsing.values import Record, record, string


def thread_header(first_line: Record) -> Record:
    """The earliest versions wrote records bare, with no time, type or payload around them."""
    return record(first_line.get("payload", first_line))


def parent_thread(header: Record) -> str | None:
    """For a sub-agent, the thread that started it."""
    spawn = record(record(record(header.get("source")).get("subagent")).get("thread_spawn"))
    return string(header.get("parent_thread_id") or spawn.get("parent_thread_id")) or None
