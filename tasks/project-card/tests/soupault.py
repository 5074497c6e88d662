"""Builds a view's index as Soupault does. Selectors are limited to `tag`, `.class`, `#id` and their combinations."""

import re
from html.parser import HTMLParser
from pathlib import Path

import jingoo


class Page(HTMLParser):
    """`elements` in order, each with its text; `outline` is the markup with layout and attribute order evened out."""

    def __init__(self, markup):
        super().__init__()
        self.elements, self.open, self.outline = [], [], []
        self.feed(markup)
        self.close()

    def handle_starttag(self, tag, attrs):
        self.elements.append({"tag": tag, "attributes": dict(attrs), "text": ""})
        self.open.append(self.elements[-1])
        self.outline.append(f"<{tag}" + "".join(f' {name}="{value}"' for name, value in sorted(attrs)) + ">")

    def handle_endtag(self, tag):
        self.open = [element for element in self.open if element["tag"] != tag]
        self.outline.append(f"</{tag}>")

    def handle_data(self, data):
        for element in self.open:
            element["text"] += data
        if data.strip():
            self.outline.append(" ".join(data.split()))

    def select(self, selector):
        wanted = set(re.findall(r"[.#]?[^.#]+", selector))
        return [element for element in self.elements if wanted <= names_of(element)]


def names_of(element):
    attributes = element["attributes"]
    return {element["tag"], f"#{attributes.get('id')}", *(f".{name}" for name in attributes.get("class", "").split())}


def field_value(page, field):
    selectors = [field["selector"]] if isinstance(field["selector"], str) else field["selector"]
    attribute = field.get("extract_attribute")
    values = [
        element["attributes"].get(attribute) if attribute else element["text"]
        for selector in selectors
        for element in page.select(selector)
    ]
    return values if field.get("select_all") else next(iter(values), field.get("default"))


def render_view(config, name, more_pages=()):
    """`more_pages` are indexed as if they lay in the view's section."""
    view, entries = config["index"]["views"][name], []
    for path in [*sorted(Path("site", view["section"]).glob("*.html")), *more_pages]:
        if path.stem != "index":
            page = Page(path.read_text(encoding="utf-8"))
            fields = {key: field_value(page, field) for key, field in config["index"]["fields"].items()}
            entries.append({**fields, "url": f"/{view['section']}/{path.stem}"})
    entries.sort(key=lambda entry: entry.get(view.get("sort_by")) or "", reverse=view.get("sort_descending", True))
    if "index_item_template" in view:
        return "".join(jingoo.render(view["index_item_template"], **entry) for entry in entries)
    return jingoo.render(view.get("index_template", ""), entries=entries)
