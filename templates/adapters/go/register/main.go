// A value with compare-and-set. Call your own code in place of these commands, and lockstep will try to break it.
// Return any error: the call then counts as one of unknown outcome.
package main

import (
	"github.com/redis/go-redis/v9"

	"gate/connect"
	"gate/lockstep"
)

// Take out the first line to see a failure: a writer then replaces a value that it never saw.
const replace = `
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
redis.call('SET', KEYS[1], ARGV[2])
return 1`

func main() { connect.Serve(adapter) }

func adapter(client *redis.Client) lockstep.Adapter {
	return lockstep.Adapter{
		Workload: "register",
		Reads:    []lockstep.Field{lockstep.Key},
		Read: func(call *lockstep.Call) (lockstep.Outcome, error) {
			value, err := client.Get(call.Context, call.Key).Result()
			if err == redis.Nil {
				return lockstep.Outcome{OK: true}, nil
			}
			return lockstep.Outcome{OK: true, Value: value}, err
		},
		Write: func(call *lockstep.Call) error {
			return client.Set(call.Context, call.Key, call.Value, 0).Err()
		},
		Cas: func(call *lockstep.Call) (lockstep.Outcome, error) {
			done, err := client.Eval(call.Context, replace, []string{call.Key}, call.Expected, call.Value).Bool()
			return lockstep.Outcome{OK: done}, err
		},
	}
}
