// Idempotency keys. Call your own code in place of these commands, and lockstep will try to break it.
// Return any error: the call then counts as one of unknown outcome.
package main

import (
	"strings"

	"github.com/redis/go-redis/v9"

	"gate/connect"
	"gate/lockstep"
)

// A request's record is "running:DEADLINE", then "answer:ANSWER", and is kept for a day. Nobody can tell whether an
// attempt that missed its deadline had its effect, so it is closed as failed.
// Make the last line return 'yours' to see a failure: a retry then repeats the effect.
const begin = `
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
local record = redis.call('GET', KEYS[1])
if not record then
  redis.call('SET', KEYS[1], string.format('running:%d', now + ARGV[1]), 'EX', 86400)
  return 'yours'
end
local deadline = string.match(record, '^running:(%d+)')
if not deadline or now < tonumber(deadline) then return record end
redis.call('SET', KEYS[1], 'answer:failed', 'EX', 86400)
return 'answer:failed'`

// The first answer stands, so a late attempt answers "failed" too.
const finish = `
local record = redis.call('GET', KEYS[1])
if record and string.match(record, '^answer:') then return record end
redis.call('SET', KEYS[1], 'answer:' .. ARGV[1], 'EX', 86400)
return 'answer:' .. ARGV[1]`

func main() { connect.Serve(adapter) }

func adapter(client *redis.Client) lockstep.Adapter {
	return lockstep.Adapter{
		Workload: "idempotency",
		Reads:    []lockstep.Field{lockstep.Key},
		Handle: func(call *lockstep.Call) (lockstep.Outcome, error) {
			keys := []string{call.Key + ":" + call.RequestID}
			record, err := client.Eval(call.Context, begin, keys, int64(call.TTL)).Text()
			if record == "yours" {
				// The effect stands for what must not happen twice, such as a payment.
				var receipt string
				if receipt, err = call.Effect(); err == nil {
					record, err = client.Eval(call.Context, finish, keys, receipt).Text()
				}
			}
			if answer, done := strings.CutPrefix(record, "answer:"); done {
				return lockstep.Outcome{OK: true, Value: answer}, nil
			}
			return lockstep.Outcome{Reason: "in progress"}, err
		},
	}
}
