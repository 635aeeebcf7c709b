# A cache in front of a database. Call your own code in place of these commands, and lockstep will try to break it.
# Let errors escape: the call then counts as one of unknown outcome.
from uuid import uuid4

from connect import connect
from lockstep import Adapter, Call, Init, Ok, serve

# A reader that misses leaves a lease in place of the value. A write deletes either.
LOOK = """
local entry = redis.call('GET', KEYS[1])
if entry then return entry end
redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
return ARGV[1]
"""

# Take out the first line to see a failure: a slow reader then caches an old row after a write.
FILL = """
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
redis.call('SET', KEYS[1], ARGV[2], 'PX', ARGV[3])
return 1
"""


def start(init: Init) -> Adapter:
    redis = connect(init)

    # call.db stands for your database, and faults hit before and after each request to it.
    def read(call: Call) -> Ok:
        lease = f"lease:{uuid4()}"
        entry = str(redis.eval(LOOK, 1, call.key, lease, call.ttl_ms))
        if not entry.startswith("lease:"):
            return Ok(value=entry)
        value = call.db.get(call.key)
        if value is not None and entry == lease:
            redis.eval(FILL, 1, call.key, lease, value, call.ttl_ms)
        return Ok(value=value)

    def write(call: Call) -> None:
        call.db.set(call.key, call.value)
        redis.delete(call.key)

    return Adapter("cache", reads=["key"], read=read, write=write, close=redis.close)


serve(start)
