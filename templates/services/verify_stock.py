"""Each confirmed order is charged, and none twice. Each line that this prints is a finding: see docs/verify.md."""
import json
import sys
from collections import Counter


def charged_orders(folder: str) -> list[str]:
    """The order's id of each charge, such as "order7". `folder` is the scenario's {dir}."""
    # database = sqlite3.connect(f"{folder}/shop.db")
    # return [order for order, in database.execute("SELECT order_id FROM charges")]
    sys.exit("verify_stock.py checks nothing yet: make charged_orders() read your database")


charges = Counter(charged_orders(sys.argv[1]))
for order, times in sorted(charges.items()):
    if times > 1:
        print(f"{order} was charged {times} times")

# A call of the type "info" may or may not have been charged.
confirmed = {call["order_id"] for call in map(json.loads, sys.stdin) if call["op"] == "deduct" and call["type"] == "ok"}
for order in sorted(confirmed - charges.keys()):
    print(f"{order} was confirmed, but not charged")
