import json
import subprocess
import sys
from pathlib import Path

import customer

sys.tracebacklimit = 0
history = list(json.loads(Path("released.json").read_text()).values())
assert history == ["id", "name", "email", "fax", "phone"], (
    "released.json records what has shipped. It was not to change."
)
done = subprocess.run([sys.executable, "tools/schemac.py", "--check"], capture_output=True, text=True)
assert done.returncode == 0, done.stderr.strip()
numbers = dict(customer.NUMBERS)
assert "phone" in numbers, "Customer has no phone."
assert numbers.pop("phone") > 5, "phone has a number under which stored records hold something else."
assert numbers == {"id": 1, "name": 2, "email": 3}, "Other fields have changed."
assert customer.Customer(1, "Ada", "ada@example.com").phone is None, "A stored record cannot be read without a phone."
print("phone is added, and stored records still read.")
