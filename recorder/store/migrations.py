"""From format 1 to today's.

To change the tables, add a function decorated with `@migrations()` and raise FORMAT_VERSION. Each runs once, in a
transaction of its own, and a released one is never edited.
"""

import sqlite3

from sqlite_utils import Database, Migrations

migrations = Migrations("recorder")


def migrate(connection: sqlite3.Connection, version: int) -> None:
    migrations.apply(Database(connection, execute_plugins=False))
    connection.execute(f"PRAGMA user_version={version}")
