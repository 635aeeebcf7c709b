# A value with compare-and-set. Call your own code in place of these commands, and lockstep will try to break it.
# Let errors escape: the call then counts as one of unknown outcome.
from connect import connect
from lockstep import Adapter, Call, Init, Ok, serve

# Take out the first line to see a failure: a writer then replaces a value that it never saw.
REPLACE = """
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
redis.call('SET', KEYS[1], ARGV[2])
return 1
"""


def start(init: Init) -> Adapter:
    redis = connect(init)

    def read(call: Call) -> Ok:
        value = redis.get(call.key)
        return Ok(value=None if value is None else str(value))

    def write(call: Call) -> None:
        redis.set(call.key, call.value)

    def cas(call: Call) -> bool:
        return bool(redis.eval(REPLACE, 1, call.key, call.expected or "", call.value))

    return Adapter("register", reads=["key"], read=read, write=write, cas=cas, close=redis.close)


serve(start)
