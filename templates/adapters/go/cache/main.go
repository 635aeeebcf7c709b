// A cache in front of a database. Call your own code in place of these commands, and lockstep will try to break it.
// Return any error: the call then counts as one of unknown outcome.
package main

import (
	"crypto/rand"
	"strings"

	"github.com/redis/go-redis/v9"

	"gate/connect"
	"gate/lockstep"
)

// A reader that misses leaves a lease in place of the value. A write deletes either.
const look = `
local entry = redis.call('GET', KEYS[1])
if entry then return entry end
redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
return ARGV[1]`

// Take out the first line to see a failure: a slow reader then caches an old row after a write.
const fill = `
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
redis.call('SET', KEYS[1], ARGV[2], 'PX', ARGV[3])
return 1`

func main() { connect.Serve(adapter) }

func adapter(client *redis.Client) lockstep.Adapter {
	return lockstep.Adapter{
		Workload: "cache",
		Reads:    []lockstep.Field{lockstep.Key},
		// call.DB stands for your database, and faults hit before and after each request to it.
		Read: func(call *lockstep.Call) (lockstep.Outcome, error) {
			keys, lease := []string{call.Key}, "lease:"+rand.Text()
			entry, err := client.Eval(call.Context, look, keys, lease, int64(call.TTL)).Text()
			if err != nil || !strings.HasPrefix(entry, "lease:") {
				return lockstep.Outcome{OK: true, Value: entry}, err
			}
			value, found, err := call.DB.Get(call.Key)
			if !found {
				return lockstep.Outcome{OK: true}, err
			}
			if entry == lease {
				err = client.Eval(call.Context, fill, keys, lease, value, int64(call.TTL)).Err()
			}
			return lockstep.Outcome{OK: true, Value: value}, err
		},
		Write: func(call *lockstep.Call) error {
			if err := call.DB.Set(call.Key, call.Value); err != nil {
				return err
			}
			return client.Del(call.Context, call.Key).Err()
		},
	}
}
