import sys
import tempfile
from pathlib import Path

from filebox.files import NotFound, load, save
from filebox.housekeeping import rename

sys.tracebacklimit = 0


def refuses(operation, *arguments):
    try:
        operation(root, *arguments)
    except NotFound:
        return
    raise AssertionError(f"{operation.__name__}{arguments} is not refused with NotFound.")


with tempfile.TemporaryDirectory() as folder:
    box, neighbour = Path(folder, "box"), Path(folder, "box-private")
    box.mkdir()
    neighbour.mkdir()
    (neighbour / "key").write_text("private")
    (box / "link").symlink_to(neighbour)
    Path(folder, "current").symlink_to(box)
    for root in (str(box), f"{folder}/current"):
        save(root, "Notes/a..b.txt", b"mine")
        rename(root, "Notes/a..b.txt", "Notes/../Kept.txt")
        assert load(root, "Kept.txt") == b"mine", "A file inside the box does not come back."
        assert "Kept.txt" in [path.name for path in box.iterdir()], "Names no longer keep their case."
        for name in ("../box-private/key", "link/key", str(neighbour / "key")):
            refuses(load, name)
            refuses(save, name, b"overwritten")
            refuses(rename, name, "taken")
            refuses(rename, "Kept.txt", name)
        refuses(save, "../made/file", b"")
    assert not Path(folder, "made").exists(), "A refused save still makes a folder outside the box."
    assert (neighbour / "key").read_text() == "private", "A refused save still writes."
print("No operation leaves the box.")
