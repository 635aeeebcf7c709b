# A read-write lock. Call your own code in place of these commands, and lockstep will try to break it.
# Let errors escape: the call then counts as one of unknown outcome.
import time
from typing import Literal

from connect import connect
from lockstep import Adapter, Call, Grant, Init, serve

# KEYS: the writer, the readers by the end of their leases, and the mark of a writer that waits.
# Take KEYS[2] out of the second EXISTS to see a failure: a writer then gets in beside readers.
TAKE = """
local token, ttl, mode, mark_ms = ARGV[1], ARGV[2], ARGV[3], ARGV[4]
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
redis.call('ZREMRANGEBYSCORE', KEYS[2], '-inf', now - 1)
if mode == 'read' then
  if redis.call('EXISTS', KEYS[1], KEYS[3]) > 0 then return 0 end
  redis.call('ZADD', KEYS[2], now + ttl, token)
  return redis.call('PEXPIRE', KEYS[2], ttl)
end
if redis.call('EXISTS', KEYS[1], KEYS[2]) > 0 then
  if mark_ms ~= '0' then redis.call('SET', KEYS[3], token, 'PX', mark_ms) end
  return 0
end
redis.call('SET', KEYS[1], token, 'PX', ttl)
return 1
"""

UNLOCK = """
if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end
return redis.call('ZREM', KEYS[2], ARGV[1])
"""


def start(init: Init) -> Adapter:
    redis = connect(init)

    def acquire(call: Call) -> Grant | Literal[False]:
        # The mode is "read" or "write". The token is unique to this hold. The release may come long after the TTL.
        keys = [call.key, f"{call.key}:readers", f"{call.key}:waiting"]
        pause_ms = max(1, call.ttl_ms // 25)
        while True:
            waited = call.elapsed()
            last_try = waited >= call.wait_ms
            # The mark keeps new readers out for a few polls, so it soon lapses if the writer dies.
            mark_ms = 0 if last_try else 4 * pause_ms
            if redis.eval(TAKE, len(keys), *keys, call.token, call.ttl_ms, call.mode, mark_ms) == 1:
                # The lease counts from before the attempt that won.
                return Grant(lease_ms=waited + call.ttl_ms,
                             release=lambda _: redis.eval(UNLOCK, len(keys), *keys, call.token))
            if last_try:
                return False
            time.sleep(pause_ms / 1000)

    return Adapter("lock", shared=True, waits=True, reads=["key"], acquire=acquire, close=redis.close)


serve(start)
