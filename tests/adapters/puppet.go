// The twin of puppet.js.
package main

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"lockstep/adapters/lockstep"
)

type outcome = lockstep.Outcome

var grants atomic.Int64

func acquire(call *lockstep.Call) (outcome, error) {
	switch call.Key {
	case "taken":
		return outcome{}, nil
	case "contended":
		return outcome{Reason: "contention"}, nil
	case "error":
		return outcome{OK: true}, errors.New("WRONGTYPE")
	case "riddle":
		return outcome{}, errors.New("riddle")
	case "mistake":
		return outcome{Reason: call.Items[9].Key}, nil
	case "abort":
		panic("abort")
	case "no release":
		return outcome{OK: true}, nil
	case "hang":
		<-call.Context.Done()
		return outcome{}, call.Context.Err()
	case "events":
		call.Extended(time.Now().Add(call.TTL.Duration()))
		call.Lost()
	}
	fence := grants.Add(1)
	return outcome{
		OK:     true,
		Fence:  &fence,
		Until:  time.Now().Add((call.TTL - call.Wait).Duration()),
		Extend: func(*lockstep.Call) (outcome, error) { return outcome{OK: fence == 1}, nil },
		Release: func(*lockstep.Call) error {
			if fence > 1 {
				return fmt.Errorf("grant %d", fence)
			}
			return nil
		},
	}, nil
}

func no(*lockstep.Call) (outcome, error) { return outcome{}, nil }

// enrol belongs to a workload that no shim knows.
func enrol(call *lockstep.Call) (outcome, error) {
	var limit []string
	if err := call.Field("limit", &limit); err != nil {
		return outcome{}, err
	}
	return outcome{
		OK:         true,
		Results:    map[string]any{"rank": limit[1] + call.Text("motto")},
		Operations: map[string]lockstep.Question{"rename": no, "resign": no},
	}, nil
}

func echo(call *lockstep.Call) (outcome, error) {
	var value any
	err := call.Field(call.Text("which"), &value)
	return outcome{OK: true, Value: value}, err
}

func copyRow(call *lockstep.Call) (outcome, error) {
	row, found, err := call.DB.Get(call.Key)
	if found {
		err = call.DB.Set("copy", row)
	} else if err == nil {
		err = call.DB.Delete("copy")
	}
	if err != nil {
		return outcome{}, err
	}
	receipt, err := call.Effect()
	return outcome{OK: true, Value: receipt}, err
}

func consume(call *lockstep.Call) error {
	go func() {
		call.Started(call.Key, time.Now().Add(call.TTL.Duration()))
		call.Renewed(call.Key, time.Now().Add(-time.Hour))
		call.Finished(call.Key)
		call.Dead(call.Key)
	}()
	return nil
}

func kindOf(err error) string {
	if err.Error() == "riddle" {
		panic("kindOf broke")
	}
	return map[string]string{"WRONGTYPE": "server"}[err.Error()]
}

func main() {
	lockstep.Serve(func(init lockstep.Init) (lockstep.Adapter, error) {
		fmt.Println("noise")
		if init.Options["refuse"] == true {
			return lockstep.Adapter{}, fmt.Errorf("no %s at %s or %s", init.PrimaryName, init.Nodes[0], init.Servers["db"])
		}
		var verify func([]map[string]any) ([]string, error)
		if init.Options["verify"] == true {
			verify = func(calls []map[string]any) (findings []string, err error) {
				if len(calls) == 0 {
					return nil, errors.New("no calls")
				}
				for _, call := range calls {
					findings = append(findings, fmt.Sprintf("%s in %s", call["order_id"], init.Dir))
				}
				return findings, nil
			}
		}
		return lockstep.Adapter{
			Workload: "lock", Waits: true, Extends: true, Cancel: true,
			Reads:   []lockstep.Field{lockstep.Key, lockstep.OrderID, lockstep.PerUser},
			KindOf:  kindOf,
			Verify:  verify,
			Acquire: acquire,
			Consume: consume,
			Fill:    func(*lockstep.Call) error { return nil },
			Read:    func(call *lockstep.Call) (outcome, error) { return outcome{OK: true, Value: call.Key}, nil },
			Deduct: func(order *lockstep.Call) (outcome, error) {
				return outcome{Reason: fmt.Sprintf("%s %d %d", order.OrderID, order.PerUser, order.Items[1].Quantity)}, nil
			},
			Claim: func(call *lockstep.Call) (outcome, error) { return outcome{OK: true, Task: call.Key}, nil },

			Flags:      map[string]any{"ranked": true, "renames": true},
			Operations: map[string]lockstep.Question{"enrol": enrol, "tally": no, "echo": echo, "copy": copyRow},
		}, nil
	})
}
