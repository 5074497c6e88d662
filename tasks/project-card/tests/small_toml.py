"""Enough of TOML for soupault.toml, since Python has no reader before 3.11: tables, strings, numbers and arrays."""

import json
import re

SPACE = re.compile(r"(?:\s|#.*)*")
HEADER = re.compile(r"\[[ \t]*([\w.-]+)[ \t]*\]")
KEY = re.compile(r"([\w-]+)[ \t]*=[ \t]*")
END_OF_LINE = re.compile(r"[ \t]*(?:#.*)?(?:\n|\Z)")
LITERAL = re.compile(r"'''\n?([\s\S]*?'{0,2})'''|'([^'\n]*)'")
BASIC = re.compile(r'"""\n?((?:\\[\s\S]|[^\\])*?"{0,2})"""|"((?:\\.|[^"\\\n])*)"')
PLAIN = re.compile(r"true|false|-?\d+(?:\.\d+)?")


def loads(text):
    """Raises ValueError, naming the line."""
    root = table = {}
    at = SPACE.match(text).end()
    while at < len(text):
        if header := HEADER.match(text, at):
            *parents, name = header[1].split(".")
            table = root
            for parent in parents:
                table = table.setdefault(parent, {})
            require(name not in table, text, at, "a table is defined twice")
            table, at = table.setdefault(name, {}), header.end()
        else:
            key = require(KEY.match(text, at), text, at, "expected a key or a table")
            require(key[1] not in table, text, at, "a key is defined twice")
            table[key[1]], at = value_at(text, key.end())
        require(END_OF_LINE.match(text, at), text, at, "expected the end of the line")
        at = SPACE.match(text, at).end()
    return root


def require(found, text, at, problem):
    if not found:
        line = text.count("\n", 0, at) + 1
        raise ValueError(f"line {line}: {problem}")
    return found


def value_at(text, at):
    if match := LITERAL.match(text, at):
        return match[match.lastindex], match.end()
    if match := BASIC.match(text, at):
        return re.sub(r"\\[ \t]*\n\s*|\\u\w{4}|\\.", unescape, match[match.lastindex]), match.end()
    if match := PLAIN.match(text, at):
        return json.loads(match[0]), match.end()
    require(text.startswith("[", at), text, at, "expected a value")
    items, at = [], SPACE.match(text, at + 1).end()
    while not text.startswith("]", at):
        item, at = value_at(text, at)
        items.append(item)
        at = SPACE.match(text, at).end()
        require(text.startswith((",", "]"), at), text, at, "expected a comma")
        at = SPACE.match(text, at + text.startswith(",", at)).end()
    return items, at + 1


def unescape(match):
    return "" if "\n" in match[0] else json.loads(f'"{match[0]}"')
