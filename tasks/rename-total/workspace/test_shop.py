import unittest

from shop.cart import Cart
from shop.order import Order


class ShopTest(unittest.TestCase):
    def test_tax_is_added(self):
        self.assertEqual(Order(1, Cart([100, 50])).total, 180)

    def test_cart(self):
        self.assertEqual(Cart([100, 50]).total, 150)
