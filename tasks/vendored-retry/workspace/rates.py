from vendor.courier import Client


class Exchange:
    def __init__(self, transport):
        self.client = Client("https://rates.example.com", transport, timeout=5)

    def fetch_rates(self, currency):
        return self.client.send("GET", f"/rates/{currency}").body

    def submit_order(self, order):
        return self.client.send("POST", "/orders", body=order).body
