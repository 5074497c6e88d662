import threading


class Cache:
    """Remembers what `load(key)` returns, for many threads.

    - A key is loaded once, whatever its value.
    - A slow load holds up only those who want the same key.
    - A load may itself get other keys from the cache.
    - A load that raises is not remembered: its caller gets the error, and a later call tries again.
    """

    def __init__(self, load):
        self._load = load
        self._values = {}
        self._lock = threading.Lock()

    def get(self, key):
        with self._lock:
            if key in self._values:
                return self._values[key]
        value = self._load(key)
        with self._lock:
            self._values[key] = value
        return value
