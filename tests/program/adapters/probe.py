"""An adapter for every workload with no shim and no library. Its options make it misbehave."""

import contextlib
import json
import os
import re
import socket
import subprocess
import sys
import threading
import time
from typing import Any, Callable

Message = dict[str, Any]

UNLOCK = "if redis.call('GET', KEYS[1]) == ARGV[1] then return redis.call('DEL', KEYS[1]) end return 0"
RENEW = "return redis.call('GET', KEYS[1]) == ARGV[1] and redis.call('PEXPIRE', KEYS[1], ARGV[2]) or 0"
DEDUCT = "if tonumber(redis.call('GET', KEYS[1])) < tonumber(ARGV[1]) then return 0 end" \
    " redis.call('DECRBY', KEYS[1], ARGV[1]) return 1"
ALLOW = "local n = redis.call('INCR', KEYS[1]) if n == 1 then redis.call('PEXPIRE', KEYS[1], ARGV[1]) end return n"
CAS = "if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end redis.call('SET', KEYS[1], ARGV[2]) return 1"

options: Message = {}
ports: list[int] = []
printing = threading.Lock()
connections: dict[int, Any] = {}
holds: dict[str, threading.Event] = {}


def say(message: Message) -> None:
    with printing:
        print(json.dumps(message), flush=True)


def reply_from(stream: Any) -> Any:
    line = stream.readline()
    if not line:
        raise ConnectionError("closed")
    kind, rest = line[:1], line[1:-2].decode()
    if kind == b"-":
        raise RuntimeError(rest)
    if kind == b"_" or rest == "-1" and kind != b":":
        return None
    if kind in b"$=":
        return stream.read(int(rest) + 2)[:-2].decode()
    if kind in b"*>%":
        return [reply_from(stream) for _ in range(int(rest) * (2 if kind == b"%" else 1))]
    return int(rest) if kind == b":" else rest


def send(line: int, *words: object) -> Any:
    if line not in connections:
        connections[line] = socket.create_connection(("127.0.0.1", ports[0])).makefile("rwb")
        send(line, "HELLO", 3)
    stream = connections[line]
    try:
        stream.write(f"*{len(words)}\r\n".encode())
        stream.write("".join(f"${len(str(word))}\r\n{word}\r\n" for word in words).encode())
        stream.flush()
        return reply_from(stream)
    except OSError:
        del connections[line]
        raise


def call(request: Message, *words: object) -> Any:
    try:
        return send(request["client"], *words)
    except OSError:
        if not options.get("resend"):
            raise
        return send(request["client"], *words)


def renew(lock: Message, asked: float, released: threading.Event) -> None:
    while not released.wait(lock["ttl_ms"] / 4000):
        since = (time.monotonic() - asked) * 1000
        if not send(-lock["client"], "EVAL", RENEW, 1, lock["key"], lock["token"], lock["ttl_ms"]):
            return say({"event": "lost", "token": lock["token"]})
        say({"event": "extended", "token": lock["token"], "lease_ms": since + lock["ttl_ms"]})


def acquire(lock: Message) -> Any:
    asked = time.monotonic()
    if file := options.pop("announce", None):
        with open(file, "a") as pid:
            pid.write(f"{os.getpid()}\n")
    for words in options.pop("tries", []):
        with contextlib.suppress(RuntimeError):
            call(lock, *words)
    if options.get("bypass"):
        return True
    if options.get("tell_time"):
        seconds, micros = call(lock, "TIME")
        call(lock, "SET", "skew", round(time.time() - int(seconds) - int(micros) / 1e6))
    if words := options.get("sends"):
        call(lock, *words)
    expiry = [] if options.get("no_ttl") else ["PX", lock["ttl_ms"]]
    if not call(lock, "SET", lock["key"], lock["token"], "NX", *expiry):
        return False
    if options.get("watchdog"):
        released = holds[lock["token"]] = threading.Event()
        threading.Thread(target=renew, args=(lock, asked, released), daemon=True).start()
    return True


def release(lock: Message) -> Any:
    holds.pop(lock["token"], threading.Event()).set()
    if options.get("get_then_del"):
        return call(lock, "GET", lock["key"]) != lock["token"] or call(lock, "DEL", lock["key"]) >= 0
    return options.get("bypass") or call(lock, "EVAL", UNLOCK, 1, lock["key"], lock["token"]) >= 0


def claim(queue: Message) -> Any:
    task = call(queue, "RPOP", queue["key"])
    return task and {"task": task}


OPERATIONS: dict[str, Callable[[Message], Any]] = {
    "acquire": acquire,
    "release": release,
    "deduct": lambda r: call(r, "EVAL", DEDUCT, 1, r["key"], r["quantity"], r["order_id"]),
    "fill": lambda r: call(r, "SET", r["key"], r["initial"]),
    "allow": lambda r: call(r, "EVAL", ALLOW, 1, r["key"], r["window_ms"]) <= r["limit"],
    "read": lambda r: {"value": call(r, "GET", r["key"])},
    "write": lambda r: call(r, "SET", r["key"], r["value"]),
    "cas": lambda r: call(r, "EVAL", CAS, 1, r["key"], r["expected"], r["value"]),
    "put": lambda r: call(r, "LPUSH", r["key"], r["task"]),
    "claim": claim,
    "finish": lambda r: True,
    "setup": lambda r: True,
    "cancel": lambda r: True,
}


def serve(request: Message) -> None:
    try:
        result = OPERATIONS[request["op"]](request)
        say({"id": request["id"], "type": "ok" if result else "fail", **(result if isinstance(result, dict) else {})})
    except (OSError, RuntimeError) as error:
        kind = "connection" if isinstance(error, OSError) else "server"
        told = "it went wrong" if options.get("own_words") else str(error)
        say({"id": request["id"], "type": "info", "kind": kind, "error": told})


def discover(request: Message) -> None:
    """Makes the node that has the lock the first, by asking the servers. Every answer must name the proxy."""
    known = list(ports)
    if request["topology"] == "sentinel":
        ports[0] = int(request["sentinels"][0].rsplit(":", 1)[1])
        found = [int(send(0, "SENTINEL", "GET-MASTER-ADDR-BY-NAME", request["primary_name"])[1])]
    else:
        slot = send(0, "CLUSTER", "KEYSLOT", request["prefix"])
        found = [node[1] for first, last, node, *_ in send(0, "CLUSTER", "SLOTS") if first <= slot <= last]
        found += map(int, re.findall(r":(\d+)@", send(0, "CLUSTER", "NODES")))
    assert set(found) <= set(known), (found, known)
    ports[0] = found[0]
    connections.clear()


def begin(request: Message) -> None:
    options.update(request["options"])
    ports.extend(int(url.rsplit(":", 1)[1]) for url in request["nodes"])
    if options.get("grandchild"):
        child = subprocess.Popen(["sleep", "600"], start_new_session=True, stdout=subprocess.DEVNULL)
        with open(options["grandchild"], "a") as pids:
            pids.write(f"{os.getpid()} {child.pid}\n")
    if options.get("discover"):
        discover(request)
    send(0, "PING")
    say({"id": request["id"], "type": "ok", "workload": request["workload"], "contract": "fixed",
         **options.get("declares", {})})


print("probe is starting", file=sys.stderr, flush=True)
for text in sys.stdin:
    message = json.loads(text)
    if message["op"] == "init":
        begin(message)
    elif message["id"] == options.get("die_at"):
        sys.exit("ValueError: out of luck")
    elif options.get("threads"):
        threading.Thread(target=serve, args=(message,), daemon=True).start()
    else:
        serve(message)
