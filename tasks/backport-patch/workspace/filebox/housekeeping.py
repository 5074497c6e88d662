import os

from filebox.files import NotFound


def rename(root, old, new):
    try:
        os.replace(f"{root}/{old}", f"{root}/{new}")
    except FileNotFoundError:
        raise NotFound(old) from None
