"""An asyncio adapter for usernames, cache and idempotency, with no library. Its option `slip` plants a bug."""
import asyncio
import sys
from uuid import uuid4

from async_lock import Pool, kind_of
from lockstep import Adapter, Ok, serve

GIVE_UP = "if redis.call('HGET', KEYS[1], ARGV[1]) == ARGV[2] then redis.call('HDEL', KEYS[1], ARGV[1]) end"
FILL = "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('SET', KEYS[1], ARGV[2], 'PX', ARGV[3]) end"


def usernames(redis, slip):
    async def claim(call):
        return await redis("HSET" if slip == "overwrites" else "HSETNX", call.key, call.name, call.user) == 1

    async def owner(call):
        return Ok(value=await redis("HGET", call.key, call.name))

    def give_up(call):
        return redis("EVAL", GIVE_UP, 1, call.key, call.name, call.user)

    return {"claim": claim, "owner": owner, {"lacks": "helper", "misspelt": "giveup"}.get(slip, "give_up"): give_up}


def cache(redis, slip):
    async def read(call):
        if slip == "no-redis":
            return Ok(value=await call.db.get(call.key))
        lease = f"lease:{uuid4()}"
        entry = await redis("SET", call.key, lease, "NX", "GET", "PX", call.ttl_ms)
        if entry and not entry.startswith("lease:"):
            return Ok(value=entry)
        value = await call.db.get(call.key)
        if slip == "no-lease":
            await redis("SET", call.key, value, "PX", call.ttl_ms)
        else:
            await redis("EVAL", FILL, 1, call.key, lease, value, call.ttl_ms)
        return Ok(value=value)

    async def write(call):
        await call.db.set(call.key, call.value)
        if slip != "no-redis":
            await redis("DEL", call.key)

    return {"read": read, "write": write}


def idempotency(redis, slip):
    tasks = set()

    async def work(call):
        await call.db.get(call.key)
        await call.effect()

    async def handle(call):
        """It answers that a request is accepted, and not what came of it."""
        lifetime = ["PX", call.ttl_ms] if slip == "expires" else []
        if await redis("SET", f"{call.key}:{call.request_id}", 1, "NX", *lifetime):
            if slip == "background":
                tasks.add(asyncio.create_task(work(call)))
                await asyncio.sleep(0)
            else:
                await call.effect()
        return Ok(value={"accepted": [call.request_id]})

    return {"handle": handle}


async def start(init):
    pool = Pool(init.nodes[0])
    await pool.call("PING")
    operations = {"usernames": usernames, "cache": cache, "idempotency": idempotency}[sys.argv[1].lower()]

    def close():
        for _, writer in pool.idle:
            writer.close()

    return Adapter(sys.argv[1], reads=["key"], kind_of=kind_of, close=close,
                   **operations(pool.call, init.options.get("slip")))


serve(start)
