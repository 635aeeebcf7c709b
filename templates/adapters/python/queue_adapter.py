# A work queue. Call your own code in place of these commands, and lockstep will try to break it.
# Let errors escape: the call then counts as one of unknown outcome.
from typing import Literal

from connect import connect
from lockstep import Adapter, Call, Init, Ok, serve

# One sorted set holds every unfinished task, scored by the time after which it may be claimed.
# Make the ZADD a ZREM of the task to see a failure: a worker that crashes then takes its task with it.
CLAIM = """
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
local task = redis.call('ZRANGEBYSCORE', KEYS[1], '-inf', now - 1, 'LIMIT', 0, 1)[1]
if task then redis.call('ZADD', KEYS[1], now + ARGV[1], task) end
return task
"""


def start(init: Init) -> Adapter:
    redis = connect(init)

    def put(call: Call) -> bool:
        return redis.zadd(call.key, {call.task: 0}) == 1

    def claim(call: Call) -> Ok | Literal[False]:
        task = redis.eval(CLAIM, 1, call.key, call.ttl_ms)
        return Ok(task=task) if task else False

    def finish(call: Call) -> bool:
        # This may come long after the claim ran out.
        return redis.zrem(call.key, call.task) == 1

    return Adapter("queue", reads=["key"], put=put, claim=claim, finish=finish, close=redis.close)


serve(start)
