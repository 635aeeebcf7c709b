// A lock on several keys at once. Call your own code in place of these commands, and lockstep will try to break it.
// Return any error: the call then counts as one of unknown outcome.
package main

import (
	"github.com/redis/go-redis/v9"

	"gate/connect"
	"gate/lockstep"
)

// Check only KEYS[1] to see a failure: two clients then hold the other key.
const lockAll = `
if redis.call('EXISTS', unpack(KEYS)) > 0 then return 0 end
for i = 1, #KEYS do redis.call('SET', KEYS[i], ARGV[1], 'PX', ARGV[2]) end
return 1`

const unlockOwn = `
for i = 1, #KEYS do
  if redis.call('GET', KEYS[i]) == ARGV[1] then redis.call('DEL', KEYS[i]) end
end
return 0`

func main() { connect.Serve(adapter) }

func adapter(client *redis.Client) lockstep.Adapter {
	// The token is unique to this hold. The release may come long after the TTL.
	release := func(call *lockstep.Call) error {
		return client.Eval(call.Context, unlockOwn, call.Keys, call.Token).Err()
	}
	// Takes all of the keys, or none.
	acquire := func(call *lockstep.Call) (lockstep.Outcome, error) {
		taken, err := client.Eval(call.Context, lockAll, call.Keys, call.Token, int64(call.TTL)).Bool()
		return lockstep.Outcome{OK: taken, Release: release}, err
	}
	return lockstep.Adapter{Workload: "lock", Joint: true, Reads: []lockstep.Field{lockstep.Key}, Acquire: acquire}
}
