import unittest
from datetime import date

from billing.refunds import refund_cents
from billing.schedule import renewals


class BillingTest(unittest.TestCase):
    def test_quarterly(self):
        self.assertEqual(renewals(date(2025, 8, 15), 3, 2), [date(2025, 11, 15), date(2026, 2, 15)])

    def test_end_of_month(self):
        self.assertEqual(renewals(date(2025, 1, 31), 1, 3), [date(2025, 2, 28), date(2025, 3, 31), date(2025, 4, 30)])

    def test_refund(self):
        self.assertEqual(refund_cents(3000, date(2025, 1, 10), 1, date(2025, 4, 30)), 1000)
