// A read-write lock. Call your own code in place of these commands, and lockstep will try to break it.
// Return any error: the call then counts as one of unknown outcome.
package main

import (
	"time"

	"github.com/redis/go-redis/v9"

	"gate/connect"
	"gate/lockstep"
)

// KEYS: the writer, the readers by the end of their leases, and the mark of a writer that waits.
// Take KEYS[2] out of the second EXISTS to see a failure: a writer then gets in beside readers.
const take = `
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
return 1`

const unlock = `
if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end
return redis.call('ZREM', KEYS[2], ARGV[1])`

func main() { connect.Serve(adapter) }

func adapter(client *redis.Client) lockstep.Adapter {
	// The mode is "read" or "write". The token is unique to this hold. The release may come long after the TTL.
	acquire := func(call *lockstep.Call) (lockstep.Outcome, error) {
		keys := []string{call.Key, call.Key + ":readers", call.Key + ":waiting"}
		release := func(call *lockstep.Call) error { return client.Eval(call.Context, unlock, keys, call.Token).Err() }
		mode, pause := call.Text("mode"), max(1, call.TTL/25)
		deadline := time.Now().Add(call.Wait.Duration())
		for {
			now := time.Now()
			lastTry := !now.Before(deadline)
			// The mark keeps new readers out for a few polls, so it soon lapses if the writer dies.
			mark := 4 * pause
			if lastTry {
				mark = 0
			}
			taken, err := client.Eval(call.Context, take, keys, call.Token, int64(call.TTL), mode, int64(mark)).Bool()
			if taken || lastTry || err != nil {
				// The lease counts from before the attempt that won.
				return lockstep.Outcome{OK: taken, Until: now.Add(call.TTL.Duration()), Release: release}, err
			}
			time.Sleep(pause.Duration())
		}
	}
	return lockstep.Adapter{
		Workload: "lock",
		Flags:    map[string]any{"shared": true},
		Waits:    true,
		Reads:    []lockstep.Field{lockstep.Key},
		Acquire:  acquire,
	}
}
