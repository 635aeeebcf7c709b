# A lock. Call your own code in place of these commands, and lockstep will try to break it.
# Let errors escape: the call then counts as one of unknown outcome.
from typing import Literal

from connect import connect
from lockstep import Adapter, Call, Grant, Init, serve

# Take out the first line to see a failure: a slow holder then deletes the next one's lock.
UNLOCK = """
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
return redis.call('DEL', KEYS[1])
"""


def start(init: Init) -> Adapter:
    redis = connect(init)

    def acquire(call: Call) -> Grant | Literal[False]:
        # The token is unique to this hold. The release may come long after the TTL.
        if not redis.set(call.key, call.token, nx=True, px=call.ttl_ms):
            return False
        return Grant(release=lambda _: redis.eval(UNLOCK, 1, call.key, call.token))

    return Adapter("lock", reads=["key"], acquire=acquire, close=redis.close)


serve(start)
