import re


def parse_pages(text, last):
    """The pages that a print dialog's text selects, in a document of `last` pages.

    Parts are separated by commas, and spaces around a part are ignored. A part is a page ("3"), a range that includes
    both ends ("2-5"), or a range to the last page ("7-"). The result is a sorted list without repeats. Blank text selects
    every page.

    Raises ValueError for a page below 1 or above `last`, a range that runs backwards, or any other kind of part.
    """
    if not text.strip():
        return list(range(1, last + 1))
    pages = []
    for part in text.split(","):
        pages.extend(_parse_part(part.strip(), last))
    return sorted(set(pages))


def _parse_part(part, last):
    match = re.fullmatch(r"(\d+)(-(\d*))?", part)
    if not match:
        raise ValueError(f"not a page or a range: {part!r}")
    first = int(match[1])
    end = int(match[3] or last) if match[2] else first
    if first < 1 or end > last or first > end:
        raise ValueError(f"no such pages: {part!r}")
    return range(first, end + 1)
