# A lock on several keys at once. Call your own code in place of these commands, and lockstep will try to break it.
# Let errors escape: the call then counts as one of unknown outcome.
from typing import Literal

from connect import connect
from lockstep import Adapter, Call, Grant, Init, serve

# Check only KEYS[1] to see a failure: two clients then hold the other key.
LOCK_ALL = """
if redis.call('EXISTS', unpack(KEYS)) > 0 then return 0 end
for i = 1, #KEYS do redis.call('SET', KEYS[i], ARGV[1], 'PX', ARGV[2]) end
return 1
"""

UNLOCK_OWN = """
for i = 1, #KEYS do
  if redis.call('GET', KEYS[i]) == ARGV[1] then redis.call('DEL', KEYS[i]) end
end
return 0
"""


def start(init: Init) -> Adapter:
    redis = connect(init)

    def acquire(call: Call) -> Grant | Literal[False]:
        # Takes all of the keys, or none. The token is unique to this hold. The release may come long after the TTL.
        if redis.eval(LOCK_ALL, len(call.keys), *call.keys, call.token, call.ttl_ms) != 1:
            return False
        return Grant(release=lambda _: redis.eval(UNLOCK_OWN, len(call.keys), *call.keys, call.token))

    return Adapter("lock", joint=True, reads=["key"], acquire=acquire, close=redis.close)


serve(start)
