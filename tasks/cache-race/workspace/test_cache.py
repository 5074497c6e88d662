import unittest

from cache import Cache


class CacheTest(unittest.TestCase):
    def test_a_value_is_remembered(self):
        loaded = []
        cache = Cache(lambda key: loaded.append(key) or key.upper())
        self.assertEqual([cache.get("a"), cache.get("a"), loaded], ["A", "A", ["a"]])
