"""A stock adapter that also charges each order, as a line of the file `charges` in the scratch folder.

With the option `bug` it trusts a marker in Redis, which it sets only after the charge. With `verify` it checks itself.
"""
import socket
import sys
from collections import Counter
from pathlib import Path
from urllib.parse import urlsplit

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "adapters/python"))
from lockstep import Adapter, serve  # noqa: E402

RESERVE = ("if redis.call('EXISTS', KEYS[2]) == 1 then return 1 end "
           "if tonumber(redis.call('GET', KEYS[1])) < tonumber(ARGV[1]) then return 0 end "
           "redis.call('DECRBY', KEYS[1], ARGV[1]) redis.call('SET', KEYS[2], 1) return 1")


def start(init):
    address = urlsplit(init.nodes[0])
    charges = Path(init.dir, "charges")

    def send(*words):
        with socket.create_connection((address.hostname, address.port)) as redis:
            redis.sendall((f"*{len(words)}\r\n" + "".join(f"${len(str(w))}\r\n{w}\r\n" for w in words)).encode())
            if reply := redis.recv(200):
                return reply
        raise ConnectionError("closed")

    def deduct(order):
        if send("EXISTS", f"paid:{order.order_id}") == b":1\r\n":
            return True
        if send("EVAL", RESERVE, 2, order.key, f"reserved:{order.order_id}", order.quantity) != b":1\r\n":
            return False
        if init.dir:
            with charges.open("a+") as file:
                file.seek(0)
                if init.options.get("bug") or order.order_id not in file.read().split():
                    print(order.order_id, file=file)
        send("SET", f"paid:{order.order_id}", 1)
        return True

    def verify(calls):
        sent = Counter(call["order_id"] for call in calls if call["op"] == "deduct")
        assert len(calls) >= init.options["verify"]
        return [f"{order} was sent again" for order, count in sent.items() if count > 1]

    return Adapter("stock", deduct=deduct, verify=verify if "verify" in init.options else None,
                   close=(lambda: None) if "close" in init.options else None,
                   kind_of=lambda error: "connection" if isinstance(error, OSError) else None)


serve(start)
