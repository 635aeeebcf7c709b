"""A lock in the declared server `side`, which is a second redis-server. Its options make it do more, or misbehave."""
import json
import os
import select
import socket
import sys
from pathlib import Path
from typing import Any

UNLOCK = "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end return 0"
SECRET = "hunter2"

streams: dict[str, Any] = {}


def connect(address: str) -> socket.socket:
    return socket.create_connection(("127.0.0.1", int(address.rpartition(":")[2])))


def ask(address: str, *words: object) -> bytes:
    if address not in streams:
        streams[address] = connect(address).makefile("rwb")
    stream = streams.pop(address)
    stream.write((f"*{len(words)}\r\n" + "".join(f"${len(str(word))}\r\n{word}\r\n" for word in words)).encode())
    stream.flush()
    if not (line := stream.readline()):
        raise ConnectionError("closed")
    streams[address] = stream
    return line.strip()


def try_echo(address: str) -> None:
    """That server reads nothing until it sees the file `go`, and answers only at the end of its input."""
    block = os.urandom(1 << 16)
    sent = bytearray()
    with connect(address) as connection:
        connection.setblocking(False)
        while select.select([], [connection], [], 0.3)[1]:
            sent += block[:connection.send(block)]
            assert len(sent) < 100 << 20, "the proxy buffers without a bound"
        Path("go").touch()
        connection.setblocking(True)
        connection.sendall(block * 50)
        connection.shutdown(socket.SHUT_WR)
        assert connection.makefile("rb").read() == sent + block * 50, "the bytes differ"
    Path("echoed").touch()


def start(init: dict[str, Any]) -> str:
    """Returns where the lock lives."""
    if "echo" in init.get("servers", {}) and not Path("echoed").exists():
        try_echo(init["servers"]["echo"])
    way = init["options"].get("way", "side")
    if way == "direct":
        return Path("port").read_text()
    return init["nodes"][0] if way == "redis" else init["servers"]["side"]


def main() -> None:
    for line in sys.stdin:
        call = json.loads(line)
        reply = {"id": call["id"], "type": "ok"}
        try:
            if call["op"] == "init":
                address, options = start(call), call["options"]
                reply.update(workload="lock", reads=["key"])
            elif call["op"] == "acquire":
                if options.get("stops_server"):
                    ask(address, "SHUTDOWN", "NOSAVE")
                if ask(address, "SET", call["key"], f"{call['token']}:{SECRET}", "NX", "PX", call["ttl_ms"]) != b"+OK":
                    reply["type"] = "fail"
            elif options.get("blind"):
                ask(address, "DEL", call["key"])
            else:
                ask(address, "EVAL", UNLOCK, 1, call["key"], f"{call['token']}:{SECRET}")
        except OSError as error:
            reply.update(type="info", error=repr(error), kind="connection")
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    main()
