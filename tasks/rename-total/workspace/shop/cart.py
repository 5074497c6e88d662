from dataclasses import dataclass, field


@dataclass
class Cart:
    prices: list = field(default_factory=list)

    @property
    def total(self):
        # TODO: this could just be sum()
        total = 0
        for price in self.prices:
            total = total + price
        return total
