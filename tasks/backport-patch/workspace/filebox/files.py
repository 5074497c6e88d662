import os


class NotFound(Exception):
    pass


def load(root, name):
    path = os.path.join(root, name)
    if not os.path.isfile(path):
        raise NotFound(name)
    with open(path, "rb") as file:
        return file.read()


def save(root, name, data):
    path = os.path.join(root, name)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "wb") as file:
        file.write(data)
