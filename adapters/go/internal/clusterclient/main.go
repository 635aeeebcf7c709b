// For tests/adapters/external_test.py: a lock through the cluster client that the argument names.
package main

import (
	"context"
	"os"
	"strings"

	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"

	"lockstep/adapters/lockstep"
)

// A client sends one command about one key, and tells whether the reply was other than nil.
type client func(ctx context.Context, name, key string, arguments ...string) (bool, error)

func withRueidis(address string) (client, error) {
	cluster, err := rueidis.NewClient(rueidis.ClientOption{InitAddress: []string{address}})
	return func(ctx context.Context, name, key string, arguments ...string) (bool, error) {
		err := cluster.Do(ctx, cluster.B().Arbitrary(name).Keys(key).Args(arguments...).Build()).Error()
		if rueidis.IsRedisNil(err) {
			return false, nil
		}
		return true, err
	}, err
}

func withGoRedis(address string) (client, error) {
	cluster := redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{address}})
	return func(ctx context.Context, name, key string, arguments ...string) (bool, error) {
		words := []any{name, key}
		for _, argument := range arguments {
			words = append(words, argument)
		}
		err := cluster.Do(ctx, words...).Err()
		if err == redis.Nil {
			return false, nil
		}
		return true, err
	}, cluster.Ping(context.Background()).Err()
}

func main() {
	connect := map[string]func(string) (client, error){"rueidis": withRueidis, "go-redis": withGoRedis}[os.Args[1]]
	lockstep.Serve(func(init lockstep.Init) (lockstep.Adapter, error) {
		send, err := connect(strings.TrimPrefix(init.Nodes[len(init.Nodes)-1], "redis://"))
		release := func(call *lockstep.Call) error {
			_, err := send(call.Context, "DEL", call.Key)
			return err
		}
		acquire := func(call *lockstep.Call) (lockstep.Outcome, error) {
			taken, err := send(call.Context, "SET", call.Key, call.Token, "NX")
			return lockstep.Outcome{OK: taken, Release: release}, err
		}
		return lockstep.Adapter{Workload: "lock", Acquire: acquire}, err
	})
}
