// A leader election. Call your own code in place of these commands, and lockstep will try to break it.
// Return any error: the call then counts as one of unknown outcome.
package main

import (
	"context"
	"time"

	"github.com/redis/go-redis/v9"

	"gate/connect"
	"gate/lockstep"
)

// Take out the first line to see a failure: a leader that was replaced then renews its successor's key.
const renew = `
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
return redis.call('PEXPIRE', KEYS[1], ARGV[2])`

const resign = `
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
return redis.call('DEL', KEYS[1])`

func main() { connect.Serve(adapter) }

// lead renews the key until the term is over.
func lead(term context.Context, end func(), client *redis.Client, call *lockstep.Call, deadline time.Time) {
	ttl := call.TTL.Duration()
	stepDown := func() {
		if term.Err() == nil {
			end()
			call.Lost()
		}
	}
	// A renewal may hang, so a timer ends the term before the lease ends.
	timer := time.AfterFunc(time.Until(deadline), stepDown)
	defer timer.Stop()
	for {
		select {
		case <-term.Done():
			return
		case <-time.After(ttl / 4):
		}
		asked := time.Now()
		renewed, err := client.Eval(term, renew, []string{call.Key}, call.Token, int64(call.TTL)).Bool()
		if renewed {
			timer.Reset(time.Until(asked.Add(ttl * 4 / 5)))
			call.Extended(asked.Add(ttl))
		} else if err == nil {
			stepDown()
		}
	}
}

func adapter(client *redis.Client) lockstep.Adapter {
	// One attempt to become the leader, which lockstep repeats. If yours campaigns for call.Wait, declare Waits.
	acquire := func(call *lockstep.Call) (lockstep.Outcome, error) {
		deadline := time.Now().Add(call.TTL.Duration() * 4 / 5)
		elected, err := client.SetNX(call.Context, call.Key, call.Token, call.TTL.Duration()).Result()
		if !elected {
			return lockstep.Outcome{}, err
		}
		if !time.Now().Before(deadline) {
			return lockstep.Outcome{Reason: "elected too late"}, nil
		}
		term, end := context.WithCancel(context.Background())
		go lead(term, end, client, call, deadline)
		// It resigns, and is called after Lost too.
		release := func(call *lockstep.Call) error {
			end()
			return client.Eval(call.Context, resign, []string{call.Key}, call.Token).Err()
		}
		return lockstep.Outcome{OK: true, Release: release}, nil
	}
	return lockstep.Adapter{Workload: "lock", Reads: []lockstep.Field{lockstep.Key}, Acquire: acquire}
}
