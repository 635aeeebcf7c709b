// Stock by go-redis's optimistic transaction: WATCH, read, compare, and deduct in MULTI, with five attempts.
package main

import (
	"errors"

	"github.com/redis/go-redis/v9"

	"lockstep/adapters/internal/connect"
	"lockstep/adapters/lockstep"
)

const attempts = 5

var errSoldOut = errors.New("too little stock")

func deduct(client *redis.Client, call *lockstep.Call) (lockstep.Outcome, error) {
	ctx := call.Context
	attempt := func(tx *redis.Tx) error {
		stock, err := tx.Get(ctx, call.Key).Int64()
		if err != nil && !errors.Is(err, redis.Nil) {
			return err
		}
		if stock < call.Quantity {
			return errSoldOut
		}
		_, err = tx.TxPipelined(ctx, func(pipe redis.Pipeliner) error {
			return pipe.DecrBy(ctx, call.Key, call.Quantity).Err()
		})
		return err
	}
	for range attempts {
		err := client.Watch(ctx, attempt, call.Key)
		if errors.Is(err, errSoldOut) {
			return lockstep.Outcome{}, nil
		}
		if !errors.Is(err, redis.TxFailedErr) {
			return lockstep.Outcome{OK: true}, err
		}
	}
	return lockstep.Outcome{Reason: "contention"}, nil
}

func main() {
	lockstep.Serve(func(init lockstep.Init) (lockstep.Adapter, error) {
		clients, err := connect.Nodes(init)
		return lockstep.Adapter{
			Workload: "stock", Cancel: true, KindOf: connect.KindOf,
			Reads:  []lockstep.Field{lockstep.Key, lockstep.Quantity},
			Deduct: func(call *lockstep.Call) (lockstep.Outcome, error) { return deduct(clients[0], call) },
		}, err
	})
}
