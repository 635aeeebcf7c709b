from typing import Literal

from redis import Redis

from lockstep import Adapter, Call, Grant, Init, serve


def start(init: Init) -> Adapter:
    redis = Redis.from_url(init.nodes[0])
    redis.ping()

    def acquire(call: Call) -> Grant | Literal[False]:
        lock = redis.lock(call.key, timeout=call.ttl_ms / 1000, blocking=False)
        return Grant(release=lambda _: lock.release()) if lock.acquire() else False

    return Adapter("lock", reads=["key"], acquire=acquire, close=redis.close)


serve(start)
