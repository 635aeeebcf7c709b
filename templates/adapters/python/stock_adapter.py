# A deduction from stock or a balance. Call your own code in place of these commands, and lockstep will try to break
# it.
# Let errors escape: the call then counts as one of unknown outcome.
from connect import connect
from lockstep import Adapter, Call, Init, serve

# Ask only whether `left < 1` to see a failure: a large order then oversells the last units.
DEDUCT = """
local left, wanted = tonumber(redis.call('GET', KEYS[1]) or 0), tonumber(ARGV[1])
if left < wanted then return 0 end
redis.call('DECRBY', KEYS[1], wanted)
return 1
"""


def start(init: Init) -> Adapter:
    redis = connect(init)

    def deduct(call: Call) -> bool:
        return bool(redis.eval(DEDUCT, 1, call.key, call.quantity))

    # lockstep fills the stock with SET and reads it with GET. If yours is kept otherwise, add `fill` and `read`.
    return Adapter("stock", reads=["key", "quantity"], deduct=deduct, close=redis.close)


serve(start)
