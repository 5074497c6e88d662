from dataclasses import dataclass

from shop.cart import Cart


@dataclass
class Order:
    number: int
    cart: Cart
    tax_percent: int = 20

    @property
    def subtotal(self):
        return self.cart.total

    @property
    def total(self):
        return self.subtotal + self.total_tax

    @property
    def total_tax(self):
        # Rounded down, in the custmer's favour.
        return self.subtotal * self.tax_percent // 100
