// A work queue. Call your own code in place of these commands, and lockstep will try to break it.
// Return any error: the call then counts as one of unknown outcome.
package main

import (
	"github.com/redis/go-redis/v9"

	"gate/connect"
	"gate/lockstep"
)

// One sorted set holds every unfinished task, scored by the time after which it may be claimed.
// Make the ZADD a ZREM of the task to see a failure: a worker that crashes then takes its task with it.
const claim = `
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
local task = redis.call('ZRANGEBYSCORE', KEYS[1], '-inf', now - 1, 'LIMIT', 0, 1)[1]
if task then redis.call('ZADD', KEYS[1], now + ARGV[1], task) end
return task`

func main() { connect.Serve(adapter) }

func adapter(client *redis.Client) lockstep.Adapter {
	return lockstep.Adapter{
		Workload: "queue",
		Reads:    []lockstep.Field{lockstep.Key},
		Put: func(call *lockstep.Call) (lockstep.Outcome, error) {
			added, err := client.ZAdd(call.Context, call.Key, redis.Z{Member: call.Task}).Result()
			return lockstep.Outcome{OK: added == 1}, err
		},
		Claim: func(call *lockstep.Call) (lockstep.Outcome, error) {
			task, err := client.Eval(call.Context, claim, []string{call.Key}, int64(call.TTL)).Text()
			if err == redis.Nil {
				return lockstep.Outcome{}, nil
			}
			return lockstep.Outcome{OK: true, Task: task}, err
		},
		// This may come long after the claim ran out.
		Finish: func(call *lockstep.Call) (lockstep.Outcome, error) {
			removed, err := client.ZRem(call.Context, call.Key, call.Task).Result()
			return lockstep.Outcome{OK: removed == 1}, err
		},
	}
}
