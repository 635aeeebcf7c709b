// A lock. Call your own code in place of these commands, and lockstep will try to break it.
// Return any error: the call then counts as one of unknown outcome.
package main

import (
	"github.com/redis/go-redis/v9"

	"gate/connect"
	"gate/lockstep"
)

// Take out the first line to see a failure: a slow holder then deletes the next one's lock.
const unlock = `
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
return redis.call('DEL', KEYS[1])`

func main() { connect.Serve(adapter) }

func adapter(client *redis.Client) lockstep.Adapter {
	// The token is unique to this hold. The release may come long after the TTL.
	release := func(call *lockstep.Call) error {
		return client.Eval(call.Context, unlock, []string{call.Key}, call.Token).Err()
	}
	acquire := func(call *lockstep.Call) (lockstep.Outcome, error) {
		taken, err := client.SetNX(call.Context, call.Key, call.Token, call.TTL.Duration()).Result()
		return lockstep.Outcome{OK: taken, Release: release}, err
	}
	return lockstep.Adapter{Workload: "lock", Reads: []lockstep.Field{lockstep.Key}, Acquire: acquire}
}
