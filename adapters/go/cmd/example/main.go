package main

import (
	"context"
	"strings"

	"github.com/redis/go-redis/v9"

	"lockstep/adapters/lockstep"
)

var unlock = redis.NewScript(`if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end return 0`)

func main() {
	lockstep.Serve(func(init lockstep.Init) (lockstep.Adapter, error) {
		client := redis.NewClient(&redis.Options{Addr: strings.TrimPrefix(init.Nodes[0], "redis://")})
		release := func(call *lockstep.Call) error {
			return unlock.Run(call.Context, client, []string{call.Key}, call.Token).Err()
		}
		acquire := func(call *lockstep.Call) (lockstep.Outcome, error) {
			taken, err := client.SetNX(call.Context, call.Key, call.Token, call.TTL.Duration()).Result()
			return lockstep.Outcome{OK: taken, Release: release}, err
		}
		adapter := lockstep.Adapter{Workload: "lock", Reads: []lockstep.Field{lockstep.Key}, Acquire: acquire}
		return adapter, client.Ping(context.Background()).Err()
	})
}
