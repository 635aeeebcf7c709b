# Idempotency keys. Call your own code in place of these commands, and lockstep will try to break it.
# Let errors escape: the call then counts as one of unknown outcome.
from connect import connect
from lockstep import Adapter, Call, Init, Ok, Refused, serve

# A request's record is "running:DEADLINE", then "answer:ANSWER", and is kept for a day. Nobody can tell whether an
# attempt that missed its deadline had its effect, so it is closed as failed.
# Make the last line return 'yours' to see a failure: a retry then repeats the effect.
BEGIN = """
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
local record = redis.call('GET', KEYS[1])
if not record then
  redis.call('SET', KEYS[1], string.format('running:%d', now + ARGV[1]), 'EX', 86400)
  return 'yours'
end
local deadline = string.match(record, '^running:(%d+)')
if not deadline or now < tonumber(deadline) then return record end
redis.call('SET', KEYS[1], 'answer:failed', 'EX', 86400)
return 'answer:failed'
"""

# The first answer stands, so a late attempt answers "failed" too.
FINISH = """
local record = redis.call('GET', KEYS[1])
if record and string.match(record, '^answer:') then return record end
redis.call('SET', KEYS[1], 'answer:' .. ARGV[1], 'EX', 86400)
return 'answer:' .. ARGV[1]
"""


def start(init: Init) -> Adapter:
    redis = connect(init)

    def handle(call: Call) -> Ok | Refused:
        key = f"{call.key}:{call.request_id}"
        record = str(redis.eval(BEGIN, 1, key, call.ttl_ms))
        if record == "yours":
            # The effect stands for what must not happen twice, such as a payment.
            record = str(redis.eval(FINISH, 1, key, call.effect()))
        return Ok(value=record.removeprefix("answer:")) if record.startswith("answer:") else Refused("in progress")

    return Adapter("idempotency", reads=["key"], handle=handle, close=redis.close)


serve(start)
