"""`builds`: every view renders. `cards`: the projects view renders the design, for one unseen project too."""

import os
import re
import sys
from pathlib import Path

import jingoo
import small_toml
from soupault import Page, render_view

HERE = Path(__file__).parent


class Failure(Exception):
    pass


def build():
    try:
        config = small_toml.loads(Path("soupault.toml").read_text(encoding="utf-8-sig"))
        return {
            name: render_view(config, name, [HERE / "star-atlas.html"] if name == "projects" else [])
            for name in config["index"]["views"]
        }
    except jingoo.ParseError as error:
        raise Failure(f"Failed to parse template: {error}") from None
    except jingoo.RenderError as error:
        raise Failure(f"Failed to render template: {error}") from None
    except KeyError as error:
        raise Failure(f"soupault.toml lacks {error}") from None
    except (OSError, ValueError) as error:
        raise Failure(f"Cannot read soupault.toml: {error}") from None


def cards_in(markup):
    return re.findall("<article.*?</article>", "".join(Page(markup).outline))


def builds():
    build()
    return "Every view renders."


def cards():
    try:
        found = cards_in(build().get("projects", ""))
    except Failure:
        raise Failure("It has no cards, because the site does not build.") from None
    expected = cards_in((HERE / "expected.html").read_text(encoding="utf-8"))
    if len(found) != len(expected):
        raise Failure(f"It shows {len(found)} cards for {len(expected)} projects.")
    for n, card in enumerate(found):
        if card != expected[n]:
            raise Failure(f"Card {n + 1} comes out as: {card[:600]}")
    return f"All {len(found)} cards match the design."


if __name__ == "__main__":
    try:
        print({"builds": builds, "cards": cards}[sys.argv[1]]())
    except Failure as failure:
        Path(os.environ.get("FEEDBACK", os.devnull)).write_text(str(failure), encoding="utf-8")
        sys.exit(str(failure))
