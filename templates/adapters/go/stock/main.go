// A deduction from stock or a balance. Call your own code in place of these commands, and lockstep will try to break
// it.
// Return any error: the call then counts as one of unknown outcome.
package main

import (
	"github.com/redis/go-redis/v9"

	"gate/connect"
	"gate/lockstep"
)

// Ask only whether `left < 1` to see a failure: a large order then oversells the last units.
const deduct = `
local left, wanted = tonumber(redis.call('GET', KEYS[1]) or 0), tonumber(ARGV[1])
if left < wanted then return 0 end
redis.call('DECRBY', KEYS[1], wanted)
return 1`

func main() { connect.Serve(adapter) }

func adapter(client *redis.Client) lockstep.Adapter {
	// lockstep fills the stock with SET and reads it with GET. If yours is kept otherwise, add Fill and Read.
	return lockstep.Adapter{
		Workload: "stock",
		Reads:    []lockstep.Field{lockstep.Key, lockstep.Quantity},
		Deduct: func(call *lockstep.Call) (lockstep.Outcome, error) {
			done, err := client.Eval(call.Context, deduct, []string{call.Key}, call.Quantity).Bool()
			return lockstep.Outcome{OK: done}, err
		},
	}
}
