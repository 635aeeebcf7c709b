// A rate limiter. Call your own code in place of these commands, and lockstep will try to break it.
// Return any error: the call then counts as one of unknown outcome.
package main

import (
	"github.com/redis/go-redis/v9"

	"gate/connect"
	"gate/lockstep"
)

// Take out the PEXPIRE to see a failure: the limiter then never opens again.
const count = `
local used = redis.call('INCRBY', KEYS[1], ARGV[1])
if redis.call('PTTL', KEYS[1]) < 0 then redis.call('PEXPIRE', KEYS[1], ARGV[2]) end
return used`

func main() { connect.Serve(adapter) }

func adapter(client *redis.Client) lockstep.Adapter {
	return lockstep.Adapter{
		Workload: "limiter",
		// What it promises: "fixed", "aligned", "sliding", "bucket" or "weighted".
		Contract: "fixed",
		Reads:    []lockstep.Field{lockstep.Key, lockstep.Cost, lockstep.Limit},
		Allow: func(call *lockstep.Call) (lockstep.Outcome, error) {
			used, err := client.Eval(call.Context, count, []string{call.Key}, call.Cost, int64(call.Window)).Int64()
			return lockstep.Outcome{OK: used <= call.Limit}, err
		},
	}
}
