// Package connect opens the client that the adapters use.
package connect

import (
	"context"

	"github.com/redis/go-redis/v9"

	"gate/lockstep"
)

// Serve connects, and answers lockstep with the adapter that is made for the client.
func Serve(adapter func(*redis.Client) lockstep.Adapter) {
	lockstep.Serve(func(init lockstep.Init) (lockstep.Adapter, error) {
		options, err := redis.ParseURL(init.Nodes[0])
		if err != nil {
			return lockstep.Adapter{}, err
		}
		// Use the settings that you deploy. By default go-redis sends a command again if its reply was lost, so that
		// it may run twice. That is off here: take out this line to see whether your code survives it.
		options.MaxRetries = -1
		client := redis.NewClient(options)
		return adapter(client), client.Ping(context.Background()).Err()
	})
}
