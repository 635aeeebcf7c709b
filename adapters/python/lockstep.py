"""Speaks lockstep's adapter protocol, so that an adapter is only its operations. Copy this file beside yours."""

import json
import os
import sys
import threading
import time
import traceback
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, fields
from typing import Any, Literal, NoReturn, TypedDict

Message = dict[str, Any]
Kind = Literal["server", "connection", "timeout"]
Field = Literal["key", "permits", "initial", "quantity", "items", "order_id", "per_user", "cost", "limit", "burst"]


@dataclass(frozen=True)
class Init:
    nodes: list[str]  # As redis://HOST:PORT
    topology: str = "single"
    sentinels: list[str] = field(default_factory=list)
    primary_name: str = ""
    prefix: str = ""
    ttl_ms: int = 0
    options: dict[str, Any] = field(default_factory=dict)


class Item(TypedDict):
    key: str
    quantity: int


@dataclass(frozen=True)
class Call:
    """A request. The fields that its operation lacks keep their defaults."""

    _send: Callable[[Message], None]
    _read: float = field(default_factory=time.monotonic)
    client: int = 0
    key: str = ""
    ttl_ms: int = 0
    # lock
    keys: list[str] = field(default_factory=list)
    token: str = ""
    wait_ms: int = 0
    permits: int = 1
    # stock
    order_id: str = ""
    quantity: int = 0
    user: str = ""
    per_user: int = 0
    items: list[Item] = field(default_factory=list)
    to: str = ""
    initial: int = 0
    # limiter
    request_id: str = ""
    cost: int = 1
    limit: int = 0
    window_ms: int = 0
    burst: int = 0
    # register and queue
    value: str = ""
    expected: str | None = None
    task: str = ""

    def elapsed(self) -> float:
        """Milliseconds since the request was read."""
        return (time.monotonic() - self._read) * 1000

    def extended(self, lease_ms: float) -> None:
        """Reports a renewal, counted like the acquire's `elapsed`."""
        self._send({"event": "extended", "token": self.token, "lease_ms": max(0, int(lease_ms))})

    def lost(self) -> None:
        """Reports that the lock is gone."""
        self._send({"event": "lost", "token": self.token})


@dataclass(frozen=True)
class Refused:
    """A refusal that, unlike False, claims nothing about what was available."""

    reason: str


@dataclass(frozen=True, kw_only=True)
class Ok:
    lease_ms: float | None = None  # Counted like `elapsed`; by default the TTL
    fence: int | None = None
    value: str | int | None = None
    task: str | None = None


Question = Callable[[Call], bool | Ok | Refused]
Action = Callable[[Call], object]


@dataclass(frozen=True, kw_only=True)
class Grant(Ok):
    release: Action
    extend: Question | None = None  # Needs the adapter's `extends`


@dataclass(frozen=True)
class Adapter:
    """An operation that raises has an unknown outcome. Each client's operations run on one thread of its own."""

    workload: Literal["lock", "stock", "limiter", "register", "queue"]
    summary: str | None = None
    contract: Literal["sliding", "fixed", "aligned", "bucket", "weighted"] | None = None
    joint: bool | None = None
    reentrant: bool | None = None
    waits: bool | None = None
    extends: bool = False
    kind_of: Callable[[Exception], Kind | None] = lambda error: None
    setup: Action | None = None
    acquire: Callable[[Call], Grant | Refused | Literal[False]] | None = None
    deduct: Question | None = None
    refund: Question | None = None
    transfer: Question | None = None
    fill: Action | None = None
    read: Callable[[Call], Ok] | None = None
    allow: Question | None = None
    write: Action | None = None
    cas: Question | None = None
    put: Question | None = None
    claim: Callable[[Call], Ok | Refused | Literal[False]] | None = None
    finish: Question | None = None
    sweep: Action | None = None
    reads: Sequence[Field] | None = None  # The fields whose values its operations follow. Only these are varied


_OPTIONAL = ("setup", "refund", "transfer", "fill", "read", "sweep")
_OK_UNLESS_RAISED = ("setup", "release", "fill", "write", "sweep")


def _fields_of(kind: type[Init] | type[Call], message: Message) -> Message:
    return {each.name: message[each.name] for each in fields(kind) if each.name in message}


def _describe(error: BaseException) -> str:
    """lockstep goes by the class and the message. redis-py's repr leaves the message out."""
    return f"{type(error).__name__}: {error}"


def _declaration(adapter: Adapter) -> Message:
    functions = [name for name in _OPTIONAL if getattr(adapter, name)] + ["extend"] * adapter.extends
    traits = ("workload", "summary", "contract", "reads", "joint", "reentrant", "waits")
    return {"type": "ok", "functions": functions, **{name: getattr(adapter, name) for name in traits}}


def _reply_to(op: str, result: object) -> Message:
    if result is False and op not in _OK_UNLESS_RAISED:
        return {"type": "fail"}
    if isinstance(result, Refused):
        return {"type": "fail", "reason": result.reason}
    if op == "acquire" and not isinstance(result, Grant):
        raise TypeError("acquire must return False, Refused or a Grant")
    if result is True or op in _OK_UNLESS_RAISED:
        return {"type": "ok"}
    if not isinstance(result, Ok):
        raise TypeError(f"{op} must return True, False, Ok or Refused, not {result!r}")
    lease_ms = None if result.lease_ms is None else max(0, int(result.lease_ms))
    return {"type": "ok", "lease_ms": lease_ms, "fence": result.fence, "value": result.value, "task": result.task}


class _Client:
    """Libraries tie locks to threads, so a client keeps to one."""

    def __init__(self, adapter: Adapter, send: Callable[[Message], None]) -> None:
        self._adapter = adapter
        self._send = send
        self._thread = ThreadPoolExecutor(max_workers=1)
        self._grants: list[Grant] = []  # The innermost last

    def submit(self, request: Message) -> None:
        self._thread.submit(self._answer, request["id"], request["op"], Call(self._send, **_fields_of(Call, request)))

    def _answer(self, number: int, op: str, call: Call) -> None:
        try:
            result = self._operation(op)(call)
            self._send({"id": number, **_reply_to(op, result)})
            if isinstance(result, Grant):
                self._grants.append(result)
        except BaseException as error:  # The executor would swallow even a SystemExit.
            self._send({"id": number, "type": "info", **self._explain(error)})

    def _explain(self, error: BaseException) -> Message:
        try:
            kind = self._adapter.kind_of(error) if isinstance(error, Exception) else None
        except Exception as mistake:
            return {"error": _describe(mistake)}
        return {"error": _describe(error), "kind": kind}

    def _operation(self, op: str) -> Action:
        owner: object = self._adapter
        if op in ("release", "extend") and self._grants:
            owner = self._grants.pop() if op == "release" else self._grants[-1]
        operation: Action | None = getattr(owner, op, None)
        if operation is None:
            raise TypeError(f"the adapter has no {op} for this call")
        return operation


def serve(start: Callable[[Init], Adapter]) -> NoReturn:
    """Answers lockstep until the input ends, and then exits. `start` connects, once for all clients of this process."""
    # Whatever else is printed goes to the log, where it cannot be taken for a reply.
    output = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    writing = threading.Lock()

    def send(message: Message) -> None:
        line = json.dumps({name: value for name, value in message.items() if value is not None})
        with writing:
            output.write(line + "\n")

    init = json.loads(sys.stdin.readline() or sys.exit(0))
    try:
        adapter = start(Init(**_fields_of(Init, init)))
    except Exception as error:
        traceback.print_exc()
        send({"id": init["id"], "type": "fail", "error": _describe(error)})
        os._exit(1)
    send({"id": init["id"], **_declaration(adapter)})

    clients: dict[int, _Client] = defaultdict(lambda: _Client(adapter, send))
    for line in sys.stdin:
        request = json.loads(line)
        clients[request.get("client", 0)].submit(request)
    # sys.exit would wait for calls that may never end.
    os._exit(0)
