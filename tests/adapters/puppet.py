"""The twin of puppet.js."""

import itertools
import threading
from typing import Any

from lockstep import Adapter, Call, Grant, Init, Kind, Ok, Refused, serve

grants = itertools.count(1)
watched: list[Call] = []


def acquire(call: Call) -> Any:
    answers = {"taken": False, "contended": Refused("contention"), "no release": True}
    if call.key in answers:
        return answers[call.key]
    if call.key == "error":
        raise RuntimeError("WRONGTYPE")
    if call.key == "riddle":
        raise RuntimeError("riddle")
    if call.key == "mistake":
        return getattr(call, "missing")
    if call.key == "abort":
        raise SystemExit("abort")
    if call.key == "hang":
        threading.Event().wait()
    if call.key == "events":
        watched.append(call)
        call.extended(call.ttl_ms)
        call.lost()
    fence = next(grants)

    def release(_: Call) -> None:
        if fence > 1:
            raise RuntimeError(f"grant {fence}")

    return Grant(fence=fence, lease_ms=call.ttl_ms - call.wait_ms, extend=lambda _: fence == 1, release=release)


def handle(call: Call) -> None:
    call.started(call.key, call.elapsed() + call.ttl_ms)
    call.renewed(call.key, -1)
    call.finished(call.key)
    call.dead(call.key)


def copy(call: Call) -> Ok:
    call.db.set("copy", call.db.get(call.key))
    return Ok(value=call.effect())


def kind_of(error: Exception) -> Kind | None:
    if "riddle" in str(error):
        raise RuntimeError("kindOf broke")
    return "server" if "WRONGTYPE" in str(error) else None


def close(how: str) -> None:
    global grants
    grants = itertools.count(1)
    for call in watched:
        call.lost()
    if how == "badly":
        raise RuntimeError("still open")


def verify(calls: list[dict[str, Any]], folder: str) -> list[str]:
    if not calls:
        raise RuntimeError("no calls")
    return [f"{call['order_id']} in {folder}" for call in calls]


def start(init: Init) -> Adapter:
    print("noise")
    if init.options.get("refuse"):
        raise RuntimeError(f"no {init.primary_name} at {init.nodes[0]} or {init.servers.get('db')}")
    return Adapter(
        "lock",
        waits=True,
        extends=True,
        reads=["key", "order_id", "per_user"],
        kind_of=kind_of,
        acquire=acquire,
        # A workload that no shim knows.
        ranked=True,
        renames=True,
        enrol=lambda call: Grant(rank=call["limit"][1] + call.motto, rename=lambda _: False, resign=lambda _: False),
        tally=lambda _: False,
        echo=lambda call: Ok(value=call[call.which]),
        copy=copy,
        fill=lambda _: False,
        read=lambda call: Ok(value=call.key),
        deduct=lambda order: Refused(f"{order.order_id} {order.per_user} {order.items[1]['quantity']}"),
        claim=lambda call: Ok(task=call.key),
        consume=lambda call: threading.Thread(target=handle, args=(call,)).start(),
        close=(lambda: close(init.options["close"])) if "close" in init.options else None,
        verify=(lambda calls: verify(calls, init.dir)) if "verify" in init.options else None,
    )


if __name__ == "__main__":
    serve(start)
