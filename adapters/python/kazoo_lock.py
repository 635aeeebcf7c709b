"""ZooKeeper's lock, by kazoo's recipe. It uses the server `zookeeper` of [servers], and no Redis.

The lock lasts as long as its session, whose timeout is the TTL. ZooKeeper ends no session sooner than that after it
last heard from the client. So each answer that shows the lock's node proves a lease of one TTL from its request.
"""

import threading
from collections.abc import Callable
from typing import Any, Literal
from urllib.parse import quote

from kazoo import exceptions  # type: ignore[import-untyped]
from kazoo.client import KazooClient, KazooState  # type: ignore[import-untyped]
from kazoo.handlers.threading import KazooTimeoutError  # type: ignore[import-untyped]
from kazoo.recipe.lock import Lock  # type: ignore[import-untyped]

from lockstep import Adapter, Call, Grant, Init, Kind, Refused, serve

SEQUENCE_DIGITS = 10


def connect(init: Init) -> Any:
    # By default a release is tried once, and if that fails the lock is held for as long as the session lives.
    retry = {"max_tries": -1, "delay": 0.01, "max_delay": init.ttl_ms / 8000}
    client = KazooClient(init.servers["zookeeper"], init.ttl_ms / 1000, connection_retry=retry, command_retry=retry)
    # The server may grant another timeout than was asked for, and kazoo has no public way to tell.
    handshake = client._connection._connect
    granted: list[float] = []

    def note_timeout(*address: object) -> Any:
        timeouts = handshake(*address)
        granted[:] = timeouts[1:]
        return timeouts

    client._connection._connect = note_timeout
    client.start(timeout=60)
    client.retry(client.exists, "/")
    if granted != [init.ttl_ms]:
        raise ValueError(f"ZooKeeper made the session timeout {granted[0]:.0f} ms, not the TTL of {init.ttl_ms} ms; "
                         "set its minSessionTimeout and maxSessionTimeout")
    return client


def kind_of(error: Exception) -> Kind | None:
    return "connection" if isinstance(error, (exceptions.ConnectionLoss, exceptions.SessionExpiredError)) else None


class Attempt(Lock):  # type: ignore[misc]
    """One acquire, and the hold that it may lead to."""

    def __init__(self, client: Any, call: Call) -> None:
        super().__init__(client, "/" + quote(call.key, safe=""))
        self.call = call
        self.lease_ms = 0.0
        self.disturbed = False  # The connection broke, or the session ended.
        self.released = False
        self.changed = threading.Event()

    def on_state(self, state: str) -> None:
        if state != KazooState.CONNECTED:
            self.disturbed = True
            self.changed.set()

    def _get_predecessor(self, node: str) -> Any:
        self.lease_ms = self.call.elapsed() + self.call.ttl_ms
        return super()._get_predecessor(node)

    def take(self) -> Grant | Refused | Literal[False]:
        self.client.add_listener(self.on_state)
        self.disturbed = not self.client.connected
        try:
            self.acquire(blocking=self.call.wait_ms > 0, timeout=self.call.wait_ms / 1000 or None)
        except exceptions.LockTimeout:
            pass
        finally:
            if not self.is_acquired:
                self.leave_queue()
        if not self.is_acquired:
            return Refused("the connection broke") if self.disturbed else False
        return Grant(fence=int(self.node[-SEQUENCE_DIGITS:]), lease_ms=self.lease_ms, release=self.watched())

    def leave_queue(self) -> None:
        """kazoo tries only once to delete the node of a failed acquire, and one that stays blocks everybody."""
        self.client.remove_listener(self.on_state)
        if self.disturbed:
            self.client.retry(self.delete_own_node)

    def delete_own_node(self) -> None:
        try:
            if node := self._find_node():
                self._delete_node(node)
        except exceptions.NoNodeError:
            pass

    def watched(self) -> Callable[[Call], None]:
        """Starts to watch the hold, and returns its release."""
        path = f"{self.path}/{self.node}"
        # What came before the winning look at the queue does not matter to the hold.
        self.changed.clear()
        threading.Thread(target=self.watch, args=[path], daemon=True).start()

        def release(_: Call) -> None:
            self.released = True
            self.changed.set()
            self.client.remove_listener(self.on_state)
            self.release()

        return release

    def watch(self, path: str) -> None:
        """kazoo's pings keep the session alive, but their answers cannot be seen. So this asks for itself."""
        third = self.call.ttl_ms / 3
        while not self.changed.wait(max(0, self.lease_ms - 2 * third - self.call.elapsed()) / 1000):
            asked = self.call.elapsed()
            try:
                # It gives up a little before the lease ends, so that the loss is told in time.
                if not self.client.exists_async(path).get(timeout=max(0, self.lease_ms - third / 2 - asked) / 1000):
                    break
            except (exceptions.KazooException, KazooTimeoutError):
                break
            self.lease_ms = asked + self.call.ttl_ms
            self.call.extended(self.lease_ms)
        if not self.released:
            self.call.lost()


def start(init: Init) -> Adapter:
    client = connect(init)
    return Adapter("lock", reads=["key"], waits=True, kind_of=kind_of,
                   acquire=lambda call: Attempt(client, call).take())


serve(start)
