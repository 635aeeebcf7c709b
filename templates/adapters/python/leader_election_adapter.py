# A leader election. Call your own code in place of these commands, and lockstep will try to break it.
# Let errors escape: the call then counts as one of unknown outcome.
import threading
from contextlib import suppress
from typing import Literal

from redis import RedisError

from connect import connect
from lockstep import Adapter, Call, Grant, Init, Refused, serve

# Take out the first line to see a failure: a leader that was replaced then renews its successor's key.
RENEW = """
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
return redis.call('PEXPIRE', KEYS[1], ARGV[2])
"""

RESIGN = """
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
return redis.call('DEL', KEYS[1])
"""


def start(init: Init) -> Adapter:
    redis = connect(init)

    # One attempt to become the leader, which lockstep repeats. If yours campaigns for wait_ms, declare `waits`.
    def acquire(call: Call) -> Grant | Refused | Literal[False]:
        deadline = safe_ms = call.ttl_ms * 0.8
        if not redis.set(call.key, call.token, nx=True, px=call.ttl_ms):
            return False
        if call.elapsed() >= deadline:
            return Refused("elected too late")
        over = threading.Event()

        def step_down() -> None:
            if not over.is_set():
                over.set()
                call.lost()

        def renew() -> None:
            nonlocal deadline
            while not over.wait(call.ttl_ms / 4000):
                asked = call.elapsed()
                with suppress(RedisError):
                    if redis.eval(RENEW, 1, call.key, call.token, call.ttl_ms) == 1:
                        deadline = asked + safe_ms
                        call.extended(asked + call.ttl_ms)
                    else:
                        step_down()

        # A renewal may hang, so another thread ends the term before the lease ends.
        def watch() -> None:
            while (left_ms := deadline - call.elapsed()) > 0:
                if over.wait(left_ms / 1000):
                    return
            step_down()

        # It is called after lost() too.
        def resign(_: Call) -> None:
            over.set()
            redis.eval(RESIGN, 1, call.key, call.token)

        for task in renew, watch:
            threading.Thread(target=task, daemon=True).start()
        return Grant(release=resign)

    return Adapter("lock", reads=["key"], acquire=acquire, close=redis.close)


serve(start)
