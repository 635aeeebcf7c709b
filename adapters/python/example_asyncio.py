from typing import Literal

from redis.asyncio import Redis

from lockstep import Adapter, Call, Grant, Init, serve


async def start(init: Init) -> Adapter:
    redis = Redis.from_url(init.nodes[0])
    await redis.ping()

    async def acquire(call: Call) -> Grant | Literal[False]:
        lock = redis.lock(call.key, timeout=call.ttl_ms / 1000, blocking=False)
        return Grant(release=lambda _: lock.release()) if await lock.acquire() else False

    return Adapter("lock", reads=["key"], acquire=acquire, close=redis.aclose)


serve(start)
