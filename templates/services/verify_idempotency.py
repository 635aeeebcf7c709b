"""Each answered request had its effect, and none twice. Each line that this prints is a finding: see docs/verify.md."""
import json
import sys
from collections import Counter


def served_requests(folder: str) -> list[str]:
    """The idempotency key of each side effect, such as "request7". `folder` is the scenario's {dir}."""
    # database = sqlite3.connect(f"{folder}/shop.db")
    # return [key for key, in database.execute("SELECT idempotency_key FROM payments")]
    sys.exit("verify_idempotency.py checks nothing yet: make served_requests() read your database")


effects = Counter(served_requests(sys.argv[1]))
for request, times in sorted(effects.items()):
    if times > 1:
        print(f"{request} had its effect {times} times")

# If your service may answer that a request has failed, leave those out here, by call["value"].
calls = map(json.loads, sys.stdin)
answered = {call["request_id"] for call in calls if call["op"] == "handle" and call["type"] == "ok"}
for request in sorted(answered - effects.keys()):
    print(f"{request} was answered, but had no effect")
