// Package connect is what the adapters in this module share: they both reach Redis through go-redis.
package connect

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/redis/go-redis/v9"

	"lockstep/adapters/lockstep"
)

// Nodes opens a client with the default settings to every independent node, or to the one server.
func Nodes(init lockstep.Init) ([]*redis.Client, error) {
	if init.Topology != "single" && init.Topology != "independent" {
		return nil, fmt.Errorf("this adapter cannot use a %s", init.Topology)
	}
	var clients []*redis.Client
	for _, url := range init.Nodes {
		options, err := redis.ParseURL(url)
		if err != nil {
			return nil, err
		}
		client := redis.NewClient(options)
		if err := client.Ping(context.Background()).Err(); err != nil {
			return nil, err
		}
		clients = append(clients, client)
	}
	return clients, nil
}

// KindOf classifies go-redis's errors.
func KindOf(err error) string {
	var reply redis.Error
	var network net.Error
	switch {
	case errors.As(err, &reply):
		return "server"
	case errors.As(err, &network) && network.Timeout():
		return "timeout"
	case network != nil || errors.Is(err, io.EOF):
		return "connection"
	}
	return ""
}
