"""A to-do list, kept in todo.log in the current folder."""

import argparse
import json
from pathlib import Path

LOG = Path("todo.log")


def read_events():
    return [json.loads(line) for line in LOG.read_text().splitlines()] if LOG.exists() else []


def record(**event):
    with LOG.open("a") as log:
        log.write(json.dumps(event) + "\n")


def read_items():
    items = {}
    for event in read_events():
        if event["op"] == "add":
            items[event["id"]] = {"text": event["text"]}
    return items


def main():
    parser = argparse.ArgumentParser()
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("add").add_argument("text")
    commands.add_parser("list")
    args = parser.parse_args()

    items = read_items()
    if args.command == "add":
        record(op="add", id=len(items) + 1, text=args.text)
    elif args.command == "list":
        for number, item in items.items():
            print(f"{number} [ ] {item['text']}")


if __name__ == "__main__":
    main()
