# A rate limiter. Call your own code in place of these commands, and lockstep will try to break it.
# Let errors escape: the call then counts as one of unknown outcome.
from connect import connect
from lockstep import Adapter, Call, Init, serve

# Take out the PEXPIRE to see a failure: the limiter then never opens again.
COUNT = """
local used = redis.call('INCRBY', KEYS[1], ARGV[1])
if redis.call('PTTL', KEYS[1]) < 0 then redis.call('PEXPIRE', KEYS[1], ARGV[2]) end
return used
"""


def start(init: Init) -> Adapter:
    redis = connect(init)

    def allow(call: Call) -> bool:
        return int(redis.eval(COUNT, 1, call.key, call.cost, call.window_ms)) <= call.limit

    # What it promises: "fixed", "aligned", "sliding", "bucket" or "weighted".
    return Adapter("limiter", contract="fixed", reads=["key", "cost", "limit"], allow=allow, close=redis.close)


serve(start)
