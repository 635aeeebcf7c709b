"""A queue that calls its worker, on the Python shim. It is sound unless the option `slip` names a mistake."""
import asyncio
import contextlib

from async_lock import Pool, kind_of
from lockstep import Adapter, serve

# One sorted set holds each task under the time from which it may be taken, and a hash counts its deliveries.
NOW = "local time = redis.call('TIME') local now = time[1] * 1000 + math.floor(time[2] / 1000) "
TAKE = NOW + """local task = redis.call('ZRANGEBYSCORE', KEYS[1], 0, now - 1, 'LIMIT', 0, 1)[1]
if not task then return {} end
local delivery = redis.call('HINCRBY', KEYS[2], task, 1)
if delivery <= tonumber(ARGV[2]) then redis.call('ZADD', KEYS[1], now + ARGV[1], task) return {task, delivery} end
redis.call('ZREM', KEYS[1], task) redis.call('SADD', KEYS[3], task) return {}"""
RENEW = NOW + """if redis.call('HGET', KEYS[2], ARGV[1]) ~= ARGV[2] then return 0 end
redis.call('ZADD', KEYS[1], 'XX', now + ARGV[3], ARGV[1]) return 1"""
BROKEN_CONNECTION = (OSError, EOFError)


class Worker:
    def __init__(self, redis, call, options):
        self.redis, self.call = redis, call
        self.slip = options.get("slip")
        self.most_deliveries = options.get("most_deliveries", 1000)

    def script(self, text, *arguments):
        key = self.call.key
        return self.redis.call("EVAL", text, 3, key, f"{key}:deliveries", f"{key}:dead", *arguments)

    async def run(self):
        while self.slip != "idle":
            with contextlib.suppress(*BROKEN_CONNECTION):
                lease = self.call.elapsed() + self.call.ttl_ms
                kept_for = self.call.ttl_ms // (8 if self.slip == "short lease" else 1)
                if taken := await self.script(TAKE, kept_for, self.most_deliveries):
                    await self.handle(*taken, lease)
                    continue
            await asyncio.sleep(self.call.ttl_ms / 4000)

    async def handle(self, task, delivery, lease):
        if self.slip == "early ack":
            await self.redis.call("ZREM", self.call.key, task)
        renewals = asyncio.create_task(self.renew(task, delivery))
        if self.slip == "lease from now":
            lease = self.call.ttl_ms
        if self.slip != "no start":
            work = asyncio.create_task(asyncio.to_thread(self.call.started, task, lease))
            await asyncio.wait([work], timeout=0.1 if self.slip == "impatient" else None)
        renewals.cancel()
        await asyncio.to_thread(self.call.finished, task)
        if self.slip != "no ack":
            await self.redis.call("ZREM", self.call.key, task)

    async def renew(self, task, delivery):
        while True:
            await asyncio.sleep(self.call.ttl_ms / 3000)
            with contextlib.suppress(*BROKEN_CONNECTION):
                lease = self.call.elapsed() + self.call.ttl_ms
                if await self.script(RENEW, task, delivery, 1 if self.slip == "short renewal" else self.call.ttl_ms):
                    self.call.renewed(task, lease)


async def start(init):
    redis = Pool(init.nodes[0])
    workers = []

    async def put(call):
        return await redis.call("ZADD", call.key, 0, call.task) == 1

    async def consume(call):
        workers.append(asyncio.create_task(Worker(redis, call, init.options).run()))

    async def sweep(call):
        for task in sorted(await redis.call("SMEMBERS", f"{call.key}:dead")):
            call.dead(task)

    reports_dead = init.options.get("slip") != "silent death"
    return Adapter("queue", kind_of=kind_of, put=put, consume=consume, sweep=sweep if reports_dead else None)


serve(start)
