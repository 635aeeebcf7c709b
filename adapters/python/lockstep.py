"""Speaks lockstep's adapter protocol, so that an adapter is only its operations. Copy this file beside yours."""

import json
import os
import sys
import threading
import time
import traceback
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Coroutine, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, fields
from inspect import iscoroutinefunction
from itertools import islice
from typing import Any, Literal, NoReturn, TypeAlias, TypedDict, TypeVar

_T = TypeVar("_T")
_Soon: TypeAlias = _T | Awaitable[_T]

Message = dict[str, Any]
Kind = Literal["server", "connection", "timeout"]
Field: TypeAlias = str


@dataclass(frozen=True)
class Init:
    nodes: list[str]  # As redis://HOST:PORT
    topology: str = "single"
    sentinels: list[str] = field(default_factory=list)
    primary_name: str = ""
    prefix: str = ""
    ttl_ms: int = 0
    options: dict[str, Any] = field(default_factory=dict)
    dir: str = ""  # A scratch folder that all processes share, if the scenario has [verify]
    servers: dict[str, str] = field(default_factory=dict)  # Those of [servers], as HOST:PORT


class Item(TypedDict):
    key: str
    quantity: int


class StoreError(ConnectionError):
    """A request to the database or the side effect, or its reply, was lost. It may have taken effect."""


@dataclass(frozen=True)
class Database:
    """lockstep's database of strings. On an event loop, await what a method returns. Elsewhere it blocks."""

    _use: Callable[[Message], Any]

    def get(self, key: str | int) -> Any:
        """Gives the row's text, or None."""
        return self._use({"event": "db.get", "key": key})

    def set(self, key: str | int, value: str | float | None) -> Any:
        """With None, deletes the row."""
        return self._use({"event": "db.set", "key": key, "value": False if value is None else value})


@dataclass(frozen=True)
class Call:
    """A request. Any of its fields is `call["name"]`, with its JSON type, and `call.name` unless that is a method.

    The types and defaults below are those of the built-in workloads.
    """

    _send: Callable[[Message], None]
    _ask: Callable[[Message], Future[Message]]
    _request: Message = field(default_factory=dict)
    _read: float = field(default_factory=time.monotonic)
    client: int = 0
    key: str = ""
    ttl_ms: int = 0
    keys: list[str] = field(default_factory=list)
    token: str = ""
    wait_ms: int = 0
    permits: int = 1
    order_id: str = ""
    quantity: int = 0
    user: str = ""
    per_user: int = 0
    items: list[Item] = field(default_factory=list)
    to: str = ""
    initial: int = 0
    request_id: str = ""
    cost: int = 1
    limit: int = 0
    window_ms: int = 0
    burst: int = 0
    value: str = ""
    expected: str | None = None
    task: str = ""

    def __getitem__(self, name: str) -> Any:
        return self._request[name]

    def __getattr__(self, name: str) -> Any:
        return _attribute(self, "_request", name)

    @property
    def db(self) -> Database:
        return Database(self._use_store)

    def effect(self, request_id: str | None = None) -> Any:
        """Causes the request's side effect, and gives a new receipt. On an event loop, await it."""
        subject = self._request.get("request_id", self.key) if request_id is None else request_id
        return self._use_store({"event": "effect", "request_id": subject})

    def _use_store(self, event: Message) -> Any:
        reply = self._ask({**event, "call": self["id"]})
        return _value_on_loop(reply) if _is_on_loop() else _value_of(reply.result())

    def elapsed(self) -> float:
        """Milliseconds since the request was read."""
        return (time.monotonic() - self._read) * 1000

    def extended(self, lease_ms: float) -> None:
        """Reports a grant's renewal, counted like `elapsed`."""
        self._send({"event": "extended", "token": self.token, "lease_ms": max(0, int(lease_ms))})

    def lost(self) -> None:
        """Reports that the grant is gone."""
        self._send({"event": "lost", "token": self.token})

    def started(self, task: str, lease_ms: float) -> None:
        """Is a handler's work, and blocks for as long as that takes. The lease is counted like `elapsed`."""
        self._ask({"event": "started", "call": self["id"], "task": task, "lease_ms": max(0, int(lease_ms))}).result()

    def renewed(self, task: str, lease_ms: float) -> None:
        """Reports a new end of the task's lease."""
        self._send({"event": "renewed", "call": self["id"], "task": task, "lease_ms": max(0, int(lease_ms))})

    def finished(self, task: str) -> None:
        """Reports that the work is done, and blocks until lockstep has that on record. Then end the handler."""
        self._ask({"event": "finished", "call": self["id"], "task": task}).result()

    def dead(self, task: str) -> None:
        """Reports that the library has given the task up."""
        self._send({"event": "dead", "call": self["id"], "task": task})


@dataclass(frozen=True)
class Refused:
    """A refusal that, unlike False, claims nothing about what was available."""

    reason: str


@dataclass(init=False)
class _Named:
    """Takes any keyword. It is a dataclass so that `dataclasses.replace` works, which hands `_named` back."""

    _named: Message

    def __init__(self, /, **named: Any) -> None:
        self._named = {**named.pop("_named", {}), **named}

    def __getattr__(self, name: str) -> Any:
        return _attribute(self, "_named", name)


class Ok(_Named):
    """A success, with its results by name. `lease_ms` is counted like `elapsed`, and is by default the TTL."""


Question = Callable[[Call], _Soon[bool | Ok | Refused]]
Action = Callable[[Call], object]


class Grant(Ok):
    """A success that is held, with its results and the operations on it by name."""

    def __init__(self, **named: Action | float | str | Sequence[object] | None) -> None:
        super().__init__(**named)


class Adapter(_Named):
    """A workload, with its operations and flags by name. An operation that raises has an unknown outcome.

    Each client's operations run on one thread of its own. But if `start` or an operation is `async def`, all of them
    run as tasks on one event loop, and can be cancelled. Whatever returns an awaitable has it awaited on that loop.

    `reads` lists the fields whose values its operations follow. Only these are varied.
    `close` ends all that `start` began, which then runs again.
    `verify` is your own invariant. It gets the past calls, and returns or yields its findings.
    """

    def __init__(
        self,
        /,
        workload: str | None = None,
        summary: str | None = None,
        *,
        reads: Sequence[Field] | None = None,
        kind_of: Callable[[Exception], Kind | None] | None = None,
        close: Callable[[], object] | None = None,
        verify: Callable[[list[Message]], _Soon[Iterable[str] | None]] | None = None,
        **named: Action | float | str | Sequence[object] | None,
    ) -> None:
        super().__init__(**named)
        basics = {"workload": workload, "summary": summary, "reads": reads, "kind_of": kind_of, "close": close,
                  "verify": verify}
        for name, value in basics.items():
            self._named[name] = self._named.get(name) if value is None else value


@dataclass(frozen=True)
class _Terms:
    """What `init` says of the workload, so that this file need not know any."""

    operations: dict[str, Literal["nothing", "answer", "grant", "on-grant", "ends-grant"]]
    flags: list[str]
    results: list[str]

    def of_kind(self, kind: str) -> list[str]:
        return [op for op, its_kind in self.operations.items() if its_kind == kind]


def _attribute(owner: object, store: str, name: str) -> Any:
    try:
        return vars(owner)[store][name]
    except KeyError:
        raise AttributeError(f"{type(owner).__name__!r} object has no attribute {name!r}") from None


def _is_on_loop() -> bool:
    try:
        return "asyncio" in sys.modules and bool(sys.modules["asyncio"].get_running_loop())
    except (RuntimeError, AttributeError):  # The second: another thread is still importing it.
        return False


def _value_of(reply: Message) -> Any:
    if "error" in reply:
        raise StoreError(reply["error"])
    return reply.get("value")


async def _value_on_loop(reply: Future[Message]) -> Any:
    import asyncio

    return _value_of(await asyncio.wrap_future(reply))


def _fields_of(kind: type[Init | Call | _Terms], message: Message) -> Message:
    return {each.name: message[each.name] for each in fields(kind) if each.name in message}


def _describe(error: BaseException) -> str:
    """lockstep goes by the class and the message. redis-py's repr leaves the message out."""
    return f"{type(error).__name__}: {error}"


def _refuse_misspelt(name: str, absent: Collection[str]) -> None:
    """A misspelt operation would go untested. Other names pass, for they may be another workload's."""
    from difflib import get_close_matches

    if meant := get_close_matches(name, absent, n=1, cutoff=0.75):
        raise TypeError(f"the adapter has {name}; did you mean {meant[0]}?")


def _declaration(adapter: Adapter, terms: _Terms) -> Message:
    named = {name: value for name, value in adapter._named.items() if value is not None}
    # There is no grant to look at yet, so the adapter says what its grants have, as in `extends`.
    keywords = {op: f"{op}s" if kind == "on-grant" else op for op, kind in terms.operations.items()}
    declared = ["workload", "summary", "reads", *terms.flags]
    known = {*declared, *keywords.values(), "kind_of", "close"}
    functions = {*terms.operations, "kind_of", "close"}
    verifies = ["verify"] if callable(named.pop("verify", None)) else []
    for name in sorted(named.keys() - known):
        _refuse_misspelt(name, (functions if callable(named[name]) else known - functions) - named.keys())
    return {"functions": [op for op, keyword in keywords.items() if named.get(keyword)] + verifies,
            "unused": [name for name, value in named.items() if callable(value) and name not in functions],
            **{name: named.get(name) for name in declared}, "close": True if adapter.close else None}


def _findings_in(result: object) -> list[str]:
    findings = [result] if isinstance(result, str) else [] if result is None or result is True else result
    if not isinstance(findings, Iterable):
        raise TypeError(f"verify must return a list of findings, not {result!r}")
    return [str(finding)[:500] for finding in islice(findings, 1000)]  # lockstep reads no more.


def _reply_to(op: str, result: object, terms: _Terms) -> Message:
    if op == "verify":
        return {"type": "ok", "findings": _findings_in(result)}
    kind = terms.operations.get(op)
    if isinstance(result, Refused):
        return {"type": "fail", "reason": result.reason}
    if kind in ("nothing", "ends-grant"):
        return {"type": "ok"}
    if result is False:
        return {"type": "fail"}
    if kind == "grant":
        ends = terms.of_kind("ends-grant")
        if not isinstance(result, Grant) or not all(result._named.get(name) for name in ends):
            raise TypeError(f"{op} must return False, Refused or a Grant with {' and '.join(ends)}")
    if result is True:
        return {"type": "ok"}
    if not isinstance(result, Ok):
        raise TypeError(f"{op} must return True, False, Ok or Refused, not {result!r}")
    if unknown := result._named.keys() - {*terms.results, *terms.operations}:
        raise TypeError(f"{op} returned {min(unknown)}, but the results are {', '.join(terms.results)}")
    reply = {name: result._named.get(name) for name in terms.results}
    if reply.get("lease_ms") is not None:
        reply["lease_ms"] = max(0, int(result.lease_ms))
    return {"type": "ok", **reply}


class _Loop:
    """An event loop on a thread of its own. Only an adapter that needs one pays for importing asyncio."""

    def __init__(self) -> None:
        import asyncio

        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self._loop = self._runner.get_loop()
        self._tasks: dict[int, asyncio.Task[None]] = {}
        self._thread = threading.Thread(target=self._run)
        self._thread.start()

    def _run(self) -> None:
        try:
            with self._runner:  # Leaving it cancels the tasks that remain.
                self._loop.run_forever()
        except BaseException:  # A SystemExit in a task of the adapter's own, which would end only this thread
            traceback.print_exc()
            os._exit(1)

    def spawn(self, number: int, work: Coroutine[Any, Any, None]) -> None:
        def create() -> None:
            self._tasks[number] = task = self._loop.create_task(work)
            task.add_done_callback(lambda _: self._tasks.pop(number, None))

        self._loop.call_soon_threadsafe(create)

    def cancel(self, number: int) -> None:
        def cancel() -> None:
            if task := self._tasks.get(number):
                # After its first step: a task that is cancelled sooner never runs, and so would never answer.
                self._loop.call_soon(task.cancel)

        self._loop.call_soon_threadsafe(cancel)

    def wait_for(self, function: Callable[[], _Soon[_T]]) -> _T:
        import asyncio

        async def run() -> _T:
            return await _settled(function())

        return asyncio.run_coroutine_threadsafe(run(), self._loop).result()

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()


async def _settled(result: _Soon[_T]) -> _T:
    return await result if isinstance(result, Awaitable) else result


_CLOSED: Message = {"error": "the adapter is closed"}


class _Session:
    """All that lasts from an `init` to its `close`."""

    def __init__(self, start: Callable[[Init], _Soon[Adapter]], init: Message, send: Callable[[Message], None]) -> None:
        if "operations" not in init:
            raise RuntimeError("this shim needs a newer lockstep, whose init names the operations")
        self._terms = _Terms(**_fields_of(_Terms, init))
        self._send = send
        self._closed = False
        self._asks = 0
        self._asking: dict[int, Future[Message]] = {}  # What waits for a reply of lockstep's
        self._replies = threading.Lock()
        self._loop: _Loop | None = None
        self._starting_loop = threading.Lock()
        # Libraries tie locks to threads, so a client keeps to one.
        self._threads: dict[int, ThreadPoolExecutor] = defaultdict(lambda: ThreadPoolExecutor(max_workers=1))
        self._grants: dict[int, list[Grant]] = defaultdict(list)  # Each client's, the innermost last
        started = start(Init(**_fields_of(Init, init)))
        self._adapter: Adapter = self._wait_for(started)
        self._is_async = isinstance(started, Awaitable) or any(map(iscoroutinefunction, self._adapter._named.values()))

    def declaration(self) -> Message:
        return {"type": "ok", **_declaration(self._adapter, self._terms), "cancel": self._is_async or None}

    def submit(self, request: Message) -> None:
        number, op = request["id"], request["op"]
        call = Call(self._report, self._ask, request, **_fields_of(Call, request))
        if op == "cancel":
            if self._loop:
                self._loop.cancel(request["call"])
            self._send({"id": number, "type": "ok"})
        elif self._is_async:
            self._need_loop().spawn(number, self._answer_on_loop(number, op, call, lambda: self._perform(op, call)))
        else:
            self._threads[call.client].submit(self._answer_on_thread, number, op, call)

    def replied(self, reply: Message) -> None:
        with self._replies:
            if waiting := self._asking.pop(reply["ask"], None):
                waiting.set_result(reply)

    def close(self) -> Message:
        with self._replies:
            self._closed = True
            for waiting in self._asking.values():
                waiting.set_result(_CLOSED)
        try:
            if self._adapter.close is None:
                raise TypeError("the adapter has no close")
            if self._is_async:
                self._need_loop().wait_for(self._adapter.close)
            else:
                self._wait_for(self._adapter.close())
            return {"type": "ok"}
        except Exception as error:
            return {"type": "fail", "error": _describe(error)}
        finally:
            for thread in self._threads.values():
                thread.shutdown()
            if self._loop:
                self._loop.close()

    def _report(self, event: Message) -> None:
        if not self._closed:  # Its token may be another's by now.
            self._send(event)

    def _ask(self, event: Message) -> Future[Message]:
        reply: Future[Message] = Future()
        reply.set_running_or_notify_cancel()  # The reply comes even if the task that awaits it is cancelled.
        with self._replies:
            if self._closed:
                reply.set_result(_CLOSED)
            else:
                self._asks += 1
                self._send({**event, "ask": self._asks})
                self._asking[self._asks] = reply
        return reply

    def _need_loop(self) -> _Loop:
        with self._starting_loop:
            self._loop = self._loop or _Loop()
            return self._loop

    def _wait_for(self, result: _Soon[_T]) -> _T:
        return self._need_loop().wait_for(lambda: result) if isinstance(result, Awaitable) else result

    def _answer_on_thread(self, number: int, op: str, call: Call) -> None:
        try:
            result = self._perform(op, call)
            if isinstance(result, Awaitable):
                self._need_loop().spawn(number, self._answer_on_loop(number, op, call, lambda: result))
            else:
                self._reply(number, op, call, result)
        except BaseException as error:  # The executor would swallow even a SystemExit.
            self._send({"id": number, "type": "info", **self._explain(error)})

    async def _answer_on_loop(self, number: int, op: str, call: Call, perform: Callable[[], object]) -> None:
        try:
            self._reply(number, op, call, await _settled(perform()))
        except BaseException as error:  # CancelledError is no Exception.
            self._send({"id": number, "type": "info", **self._explain(error)})

    def _perform(self, op: str, call: Call) -> object:
        owner: _Named = self._adapter
        kind = self._terms.operations.get(op)
        grants = self._grants[call.client]
        if kind in ("ends-grant", "on-grant") and grants:
            owner = grants.pop() if kind == "ends-grant" else grants[-1]
        operation: Callable[[Any], object] | None = getattr(owner, op, None)
        if operation is None:
            raise TypeError(f"the adapter has no {op} for this call")
        return operation(call["calls"] if op == "verify" else call)

    def _reply(self, number: int, op: str, call: Call, result: object) -> None:
        reply = _reply_to(op, result, self._terms)
        if isinstance(result, Grant):
            self._grants[call.client].append(result)
        self._send({"id": number, **reply})

    def _explain(self, error: BaseException) -> Message:
        if isinstance(error, StoreError):
            return {"error": _describe(error), "kind": "connection"}
        try:
            kind_of = self._adapter.kind_of
            kind = kind_of(error) if kind_of and isinstance(error, Exception) else None
        except Exception as mistake:
            return {"error": _describe(mistake)}
        return {"error": _describe(error), "kind": kind}


def serve(start: Callable[[Init], _Soon[Adapter]]) -> NoReturn:
    """Answers lockstep until the input ends, and then exits. `start` connects for all clients of this process."""
    # Whatever else is printed goes to the log, where it cannot be taken for a reply.
    output = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    writing = threading.Lock()

    def send(message: Message) -> None:
        line = json.dumps({name: value for name, value in message.items() if value is not None})
        with writing:
            output.write(line + "\n")

    session: _Session | None = None
    status = 1
    try:
        for line in sys.stdin:
            request = json.loads(line)
            if session is None:
                session = _open(start, request, send)
            elif request["op"] == "reply":
                session.replied(request)
            elif request["op"] == "close":
                send({"id": request["id"], **session.close()})
                session = None
            else:
                session.submit(request)
        status = 0
    except BaseException:
        traceback.print_exc()
    os._exit(status)  # sys.exit would wait for threads that may never end.


def _open(start: Callable[[Init], _Soon[Adapter]], init: Message, send: Callable[[Message], None]) -> _Session:
    try:
        session = _Session(start, init, send)
        declaration = session.declaration()
    except Exception as error:
        traceback.print_exc()
        send({"id": init["id"], "type": "fail", "error": _describe(error)})
        os._exit(1)
    send({"id": init["id"], **declaration})
    return session
