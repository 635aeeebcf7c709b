// Redsync's Mutex, on one node or several. The lease is the Until that the library reports.
package main

import (
	"errors"
	"time"

	"github.com/go-redsync/redsync/v4"
	"github.com/go-redsync/redsync/v4/redis"
	"github.com/go-redsync/redsync/v4/redis/goredis/v9"

	"lockstep/adapters/internal/connect"
	"lockstep/adapters/lockstep"
)

// refusal tells a lock that is taken from nodes that failed, whose answers are unknown.
func refusal(err error) (lockstep.Outcome, error) {
	var taken *redsync.ErrTaken
	var split *redsync.ErrNodeTaken
	var failed *redsync.RedisError
	switch {
	case errors.As(err, &taken):
		return lockstep.Outcome{}, nil
	case errors.As(err, &split) && !errors.As(err, &failed):
		return lockstep.Outcome{Reason: "no quorum"}, nil
	}
	return lockstep.Outcome{}, err
}

func acquire(locks *redsync.Redsync, call *lockstep.Call) (lockstep.Outcome, error) {
	// The library counts its tries, so a short delay would make a long wait take thousands of commands.
	retryDelay := max(20*time.Millisecond, call.TTL.Duration()/15)
	mutex := locks.NewMutex(call.Key, redsync.WithExpiry(call.TTL.Duration()),
		redsync.WithRetryDelay(retryDelay), redsync.WithTries(1+int(call.Wait.Duration()/retryDelay)))
	if err := mutex.LockContext(call.Context); err != nil {
		return refusal(err)
	}
	return lockstep.Outcome{
		OK:    true,
		Until: mutex.Until(),
		Release: func(call *lockstep.Call) error {
			_, err := mutex.UnlockContext(call.Context)
			return err
		},
		Extend: func(call *lockstep.Call) (lockstep.Outcome, error) {
			if extended, err := mutex.ExtendContext(call.Context); !extended {
				return refusal(err)
			}
			return lockstep.Outcome{OK: true, Until: mutex.Until()}, nil
		},
	}, nil
}

func main() {
	lockstep.Serve(func(init lockstep.Init) (lockstep.Adapter, error) {
		clients, err := connect.Nodes(init)
		var pools []redis.Pool
		for _, client := range clients {
			pools = append(pools, goredis.NewPool(client))
		}
		locks := redsync.New(pools...)
		return lockstep.Adapter{
			Workload: "lock", Waits: true, Extends: true, Cancel: true, KindOf: connect.KindOf,
			Reads:   []lockstep.Field{lockstep.Key},
			Acquire: func(call *lockstep.Call) (lockstep.Outcome, error) { return acquire(locks, call) },
		}, err
	})
}
