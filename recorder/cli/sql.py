from typing import Annotated, Any

import typer

from recorder.cli.common import AsJson, Db, new_app, open_store, print_json
from recorder.store.query import query
lazy from recorder.cli.style import one_line, table

app = new_app()


@app.command()
def sql(text: Annotated[str, typer.Argument(metavar="QUERY")], as_json: AsJson = False, db: Db = None) -> None:
    """Query the store, read-only.

    \b
    recorder sql "select model, avg(cost_usd) from sessions group by model"
    """
    with open_store(db) as store:
        columns, rows = query(store, text)
        if as_json:
            keys = _distinct(columns)
            print_json([dict(zip(keys, map(_readable, row), strict=True)) for row in rows])
            return
        print(
            table(
                columns, (["" if cell is None else one_line(str(_readable(cell)), 120) for cell in row] for row in rows)
            )
        )


def _distinct(columns: list[str]) -> list[str]:
    """A join may give two columns one name, which a JSON object has no room for."""
    return [f"{name}:{n}" if (n := columns[:at].count(name)) else name for at, name in enumerate(columns)]


def _readable(value: Any) -> Any:
    """Paths are stored as bytes, so that any name fits."""
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else value
