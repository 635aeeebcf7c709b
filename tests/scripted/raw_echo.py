"""An adapter without a shim. For each call it prints the events of its options, and then answers with their `value`.

Both are JSON texts, in which CALL is the call's id. With no `value`, it answers with the call's own.
"""
import json
import socket
import sys
from urllib.parse import urlsplit

for line in sys.stdin:
    call = json.loads(line)
    if call["op"] == "init":
        options, address = call["options"], urlsplit(call["nodes"][0])
        redis = socket.create_connection((address.hostname, address.port))
        print(json.dumps({"id": 1, "type": "ok", **json.loads(options.get("declares", "{}"))}), flush=True)
    elif call["op"] != "reply":
        redis.sendall(b"*2\r\n$3\r\nGET\r\n$1\r\nk\r\n")
        redis.recv(100)
        value = options.get("value", json.dumps([call["request_id"], call["value"]]))
        lines = [*options.get("events", []), f'{{"id": CALL, "type": "ok", "value": {value}}}']
        print("\n".join(lines).replace("CALL", str(call["id"])), flush=True)
