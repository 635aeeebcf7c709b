"""redis-py's Lock. With `options.expires = false` it has no timeout, which is the library's default."""

from typing import Literal

from redis.exceptions import LockNotOwnedError
from redis.lock import Lock

from connect import connect, kind_of
from lockstep import Adapter, Call, Grant, Init, serve


def start(init: Init) -> Adapter:
    client = connect(init)

    def acquire(call: Call) -> Grant | Literal[False]:
        timeout = call.ttl_ms / 1000 if init.options.get("expires", True) else None
        last_attempt = 0.0

        class TimedLock(Lock):
            def do_acquire(self, token: str) -> bool:
                nonlocal last_attempt
                last_attempt = call.elapsed()
                return super().do_acquire(token)

        lock = TimedLock(client, call.key, timeout=timeout, sleep=0.02, blocking_timeout=call.wait_ms / 1000)

        def extend(_: Call) -> bool:
            try:
                return lock.reacquire() if timeout else lock.owned()
            except LockNotOwnedError:
                return False

        if not lock.acquire():
            return False
        return Grant(lease_ms=last_attempt + call.ttl_ms, release=lambda _: lock.release(), extend=extend)

    return Adapter("lock", reads=["key"], waits=True, extends=True, kind_of=kind_of, acquire=acquire,
                   close=client.close)


serve(start)
