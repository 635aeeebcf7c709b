// Package lockstep speaks lockstep's adapter protocol, so that an adapter is only its operations.
// Copy this file into your module.
package lockstep

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// Init says where Redis is. Addresses have the form redis://HOST:PORT.
type Init struct {
	Nodes       []string       `json:"nodes"`
	Topology    string         `json:"topology"`
	Sentinels   []string       `json:"sentinels"`
	PrimaryName string         `json:"primary_name"`
	Prefix      string         `json:"prefix"`
	TTL         Millis         `json:"ttl_ms"`
	Options     map[string]any `json:"options"`
	// Dir is a scratch folder that all processes share, if the scenario has [verify].
	Dir string `json:"dir"`
	// Servers has those of [servers], as HOST:PORT.
	Servers map[string]string `json:"servers"`
}

// Millis is a number of milliseconds.
type Millis int64

// Duration is the same length of time.
func (ms Millis) Duration() time.Duration { return time.Duration(ms) * time.Millisecond }

// Item is one line of a cart.
type Item struct {
	Key      string `json:"key"`
	Quantity int64  `json:"quantity"`
}

// Call is a request. The fields that its operation lacks, or has with another type, are zero. Field and Text give
// any field by name.
type Call struct {
	// Context is cancelled by the cancel fault, and when the call has ended.
	Context context.Context `json:"-"`
	DB      Database        `json:"-"`
	Client  int             `json:"client"`
	Key     string          `json:"key"`
	TTL     Millis          `json:"ttl_ms"`

	Keys    []string `json:"keys"`
	Token   string   `json:"token"`
	Wait    Millis   `json:"wait_ms"`
	Permits int      `json:"permits"`

	OrderID  string `json:"order_id"`
	Quantity int64  `json:"quantity"`
	User     string `json:"user"`
	PerUser  int64  `json:"per_user"`
	Items    []Item `json:"items"`
	To       string `json:"to"`
	Initial  int64  `json:"initial"`

	RequestID string `json:"request_id"`
	Cost      int64  `json:"cost"`
	Limit     int64  `json:"limit"`
	Window    Millis `json:"window_ms"`
	Burst     int64  `json:"burst"`

	Value    string  `json:"value"`
	Expected *string `json:"expected"`
	Task     string  `json:"task"`

	id      int64
	line    json.RawMessage
	read    time.Time
	session *session
}

// Field decodes the request's field of that name, as json.Unmarshal does. It is an error if there is none.
func (c *Call) Field(name string, into any) error {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(c.line, &fields); err != nil {
		return err
	}
	if fields[name] == nil {
		return fmt.Errorf("%sthe call has no %s", mistake, name)
	}
	return json.Unmarshal(fields[name], into)
}

// Text is the request's field of that name. It panics unless there is one, and it is text.
func (c *Call) Text(name string) (text string) {
	if err := c.Field(name, &text); err != nil {
		panic(err)
	}
	return text
}

// ErrStore says that a request to the database or the side effect, or its reply, was lost. It may have taken effect.
var ErrStore = errors.New("store error")

// Database is lockstep's database of strings. Its errors are ErrStore.
type Database struct{ call *Call }

// Get gives the row, and whether there is one.
func (db Database) Get(key string) (value string, found bool, err error) {
	row, err := db.call.useStore(message{"event": "db.get", "key": key})
	if row == nil {
		return "", false, err
	}
	return *row, true, nil
}

// Set writes the row.
func (db Database) Set(key, value string) error {
	_, err := db.call.useStore(message{"event": "db.set", "key": key, "value": value})
	return err
}

// Delete removes the row.
func (db Database) Delete(key string) error {
	_, err := db.call.useStore(message{"event": "db.set", "key": key, "value": false})
	return err
}

// Effect causes the request's side effect, and gives a new receipt. Its errors are ErrStore.
func (c *Call) Effect() (receipt string, err error) {
	var id json.RawMessage
	if c.Field("request_id", &id) != nil {
		return c.EffectOf(c.Key)
	}
	return c.effect(id)
}

// EffectOf is Effect for the request with that id.
func (c *Call) EffectOf(id string) (receipt string, err error) { return c.effect(id) }

func (c *Call) effect(id any) (string, error) {
	receipt, err := c.useStore(message{"event": "effect", "request_id": id})
	if receipt == nil {
		return "", err
	}
	return *receipt, nil
}

func (c *Call) useStore(event message) (*string, error) {
	event["call"] = c.id
	reply := c.session.ask(event)
	if reply.Error != "" {
		return nil, fmt.Errorf("%w: %s", ErrStore, reply.Error)
	}
	return reply.Value, nil
}

// Extended reports, on the call that made a grant, that it was renewed until then.
func (c *Call) Extended(until time.Time) {
	c.session.send(message{"event": "extended", "token": c.Token, "lease_ms": c.lease(until)})
}

// Lost reports, on the call that made a grant, that it is gone.
func (c *Call) Lost() { c.session.send(message{"event": "lost", "token": c.Token}) }

// Started is a handler's work on a task that is leased until then, and blocks for as long as that takes.
func (c *Call) Started(task string, until time.Time) {
	c.session.ask(message{"event": "started", "call": c.id, "task": task, "lease_ms": c.lease(until)})
}

// Renewed reports a new end of the task's lease.
func (c *Call) Renewed(task string, until time.Time) {
	c.session.send(message{"event": "renewed", "call": c.id, "task": task, "lease_ms": c.lease(until)})
}

// Finished reports that the work is done, and blocks until lockstep has that on record. Then end the handler.
func (c *Call) Finished(task string) {
	c.session.ask(message{"event": "finished", "call": c.id, "task": task})
}

// Dead reports that the library has given the task up.
func (c *Call) Dead(task string) {
	c.session.send(message{"event": "dead", "call": c.id, "task": task})
}

func (c *Call) lease(until time.Time) int64 { return max(0, until.Sub(c.read).Milliseconds()) }

// Outcome is an operation's answer. The zero value is a refusal.
type Outcome struct {
	OK bool
	// Reason makes a refusal claim nothing about what was available.
	Reason string
	// Until is the end of the lease; by default one TTL after the request was read.
	Until time.Time
	Fence *int64
	Value any
	Task  string
	// Release must be set in a grant, and Extend too if the adapter has Extends.
	Release Action
	Extend  Question
	// Results has any result by name, and Operations any operation on a grant.
	Results    map[string]any
	Operations map[string]Question
}

// A Question answers yes or no. With an error, its outcome is unknown.
type Question func(*Call) (Outcome, error)

// An Action is done unless it returns an error.
type Action func(*Call) error

// A Field of a call is one that lockstep can vary. Any name will do.
type Field string

// Fields that an adapter can declare in Reads.
const (
	Key      Field = "key"
	Permits  Field = "permits"
	Initial  Field = "initial"
	Quantity Field = "quantity"
	Items    Field = "items"
	OrderID  Field = "order_id"
	PerUser  Field = "per_user"
	Cost     Field = "cost"
	Limit    Field = "limit"
	Burst    Field = "burst"
)

// Adapter declares a workload and its operations. Each call runs in a goroutine of its own.
type Adapter struct {
	Workload string `json:"workload"`
	Summary  string `json:"summary,omitempty"`
	// Contract is "sliding", "fixed", "aligned", "bucket" or "weighted".
	Contract  string `json:"contract,omitempty"`
	Joint     bool   `json:"joint,omitempty"`
	Reentrant bool   `json:"reentrant,omitempty"`
	Waits     bool   `json:"waits,omitempty"`
	// Reads lists the fields whose values the operations follow. Only these are varied.
	Reads []Field `json:"reads,omitempty"`
	// Cancel says that the operations heed the call's Context.
	Cancel  bool `json:"cancel,omitempty"`
	Extends bool `json:"extends,omitempty"`
	// KindOf gives "server", "connection", "timeout" or "".
	KindOf func(error) string `json:"-"`
	// Verify is your own invariant. It gets the past calls as JSON objects, and returns its findings.
	Verify func(calls []map[string]any) ([]string, error) `json:"-"`

	// Flags has any flag by name, and Operations any operation.
	Flags      map[string]any      `json:"-"`
	Operations map[string]Question `json:"-"`

	// Each of these is short for the entry of Operations with its name in lower case.
	Acquire, Deduct, Refund, Transfer, Read, Allow, Cas, Put, Claim, Finish, Handle Question `json:"-"`
	Setup, Fill, Write, Sweep, Consume                                              Action   `json:"-"`
}

// Question makes the action fit into Operations.
func (action Action) Question() Question {
	if action == nil {
		return nil
	}
	return func(call *Call) (Outcome, error) { return Outcome{OK: true}, action(call) }
}

// find gives the operation of an Adapter or of a grant, or nil.
func find(op string, named map[string]Question, owner any) Question {
	if named[op] != nil {
		return named[op]
	}
	field := reflect.ValueOf(owner).FieldByNameFunc(func(name string) bool { return strings.EqualFold(name, op) })
	if field.IsValid() {
		switch operation := field.Interface().(type) {
		case Question:
			return operation
		case Action:
			return operation.Question()
		}
	}
	return nil
}

func (o Outcome) operation(op string) Question { return find(op, o.Operations, o) }

// The kinds of operation. init gives each operation's, so that this file need not know any workload.
const (
	nothing   = "nothing"
	grant     = "grant"
	onGrant   = "on-grant"
	endsGrant = "ends-grant"
)

// By these words lockstep tells a mistake in the code, which is never tolerated.
const mistake = "runtime error: "

type message map[string]any

type request struct {
	ID        int64  `json:"id"`
	Op        string `json:"op"`
	Cancelled int64  `json:"call"`
	Ask       int64  `json:"ask"`
	Call
}

// askReply is lockstep's reply to an event that has an ask.
type askReply struct {
	Value *string `json:"value"`
	Error string  `json:"error"`
}

type session struct {
	adapter    Adapter
	kinds      map[string]string
	operations map[string]Question
	running    sync.Map // A request's id to its context.CancelFunc.
	asking     sync.Map // The number of an event that waits for a reply, to the channel for that reply.
	asks       atomic.Int64

	mutex  sync.Mutex // Guards what follows.
	output *json.Encoder
	grants map[string][]Outcome // Each token's grants, the innermost last.
}

func (s *session) send(line any) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if err := s.output.Encode(line); err != nil {
		log.Fatal(err)
	}
}

// ask reports the event, and waits for the reply.
func (s *session) ask(event message) askReply {
	ask, replied := s.asks.Add(1), make(chan askReply, 1)
	s.asking.Store(ask, replied)
	event["ask"] = ask
	s.send(event)
	return <-replied
}

func (s *session) declare(id int64) {
	reply := message{}
	// Neither can fail: what is encoded of an Adapter is only text and booleans.
	typed, _ := json.Marshal(s.adapter)
	_ = json.Unmarshal(typed, &reply)
	for name, value := range s.adapter.Flags {
		reply[name] = value
	}
	functions := []string{}
	for op, kind := range s.kinds {
		s.operations[op] = find(op, s.adapter.Operations, s.adapter)
		has := s.operations[op] != nil
		if kind == onGrant {
			// There is no grant to look at yet, so the adapter says what its grants have, as in Extends.
			has = reply[op+"s"] == true
			delete(reply, op+"s")
		}
		if has {
			functions = append(functions, op)
		}
	}
	if s.adapter.Verify != nil {
		s.operations["verify"] = s.verify
		functions = append(functions, "verify")
	}
	slices.Sort(functions)
	unused := []string{}
	for name := range s.adapter.Operations {
		if s.kinds[name] == "" {
			unused = append(unused, name)
		}
	}
	slices.Sort(unused)
	reply["unused"] = unused
	reply["id"], reply["type"], reply["functions"] = id, "ok", functions
	s.send(reply)
}

func (s *session) verify(call *Call) (Outcome, error) {
	var calls []map[string]any
	if err := call.Field("calls", &calls); err != nil {
		return Outcome{}, err
	}
	all, err := s.adapter.Verify(calls)
	// lockstep reads no more than this.
	findings := []string{}
	for _, finding := range all[:min(len(all), 1000)] {
		findings = append(findings, fmt.Sprintf("%.500s", finding))
	}
	return Outcome{OK: true, Results: map[string]any{"findings": findings}}, err
}

func (s *session) operation(op, token string) Question {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	grants := s.grants[token]
	last := len(grants) - 1
	kind := s.kinds[op]
	if last < 0 || (kind != onGrant && kind != endsGrant) {
		return s.operations[op]
	}
	if kind == endsGrant {
		if s.grants[token] = grants[:last]; last == 0 {
			delete(s.grants, token)
		}
	}
	return grants[last].operation(op)
}

func (s *session) perform(op string, call *Call) (Outcome, error) {
	operation := s.operation(op, call.Token)
	if operation == nil {
		return Outcome{}, fmt.Errorf("%sthe adapter has no %s for this call", mistake, op)
	}
	outcome, err := operation(call)
	kind := s.kinds[op]
	if kind == nothing || kind == endsGrant {
		return Outcome{OK: true}, err
	}
	if kind != grant || err != nil || !outcome.OK {
		return outcome, err
	}
	for name, kind := range s.kinds {
		if kind == endsGrant && outcome.operation(name) == nil {
			return Outcome{}, fmt.Errorf("%s%s must return a grant with %s", mistake, op, name)
		}
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.grants[call.Token] = append(s.grants[call.Token], outcome)
	return outcome, nil
}

func (s *session) answer(r *request) (reply message) {
	defer func() {
		if cause := recover(); cause != nil {
			log.Printf("panic: %v\n%s", cause, debug.Stack())
			text := "panic: " + mistake + strings.TrimPrefix(fmt.Sprint(cause), mistake)
			reply = message{"id": r.ID, "type": "info", "error": text}
		}
	}()
	outcome, err := s.perform(r.Op, &r.Call)
	reply = message{"id": r.ID}
	add := func(name string, value any, given bool) {
		if given {
			reply[name] = value
		}
	}
	switch {
	case err != nil:
		reply["type"], reply["error"] = "info", err.Error()
		if errors.Is(err, ErrStore) {
			reply["kind"] = "connection"
		} else if kindOf := s.adapter.KindOf; kindOf != nil {
			add("kind", kindOf(err), kindOf(err) != "")
		}
	case !outcome.OK:
		reply["type"] = "fail"
		add("reason", outcome.Reason, outcome.Reason != "")
	default:
		for name, value := range outcome.Results {
			reply[name] = value
		}
		reply["id"], reply["type"] = r.ID, "ok"
		add("lease_ms", r.lease(outcome.Until), !outcome.Until.IsZero())
		add("fence", outcome.Fence, outcome.Fence != nil)
		add("value", outcome.Value, outcome.Value != nil)
		add("task", outcome.Task, outcome.Task != "")
	}
	return reply
}

func (s *session) accept(r *request) {
	if r.Op == "reply" {
		var reply askReply
		if err := json.Unmarshal(r.line, &reply); err != nil {
			log.Fatal(err)
		}
		if replied, found := s.asking.LoadAndDelete(r.Ask); found {
			replied.(chan askReply) <- reply
		}
		return
	}
	if r.Op == "cancel" {
		if cancel, found := s.running.Load(r.Cancelled); found {
			cancel.(context.CancelFunc)()
		}
		s.send(message{"id": r.ID, "type": "ok"})
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	r.Context, r.id, r.read, r.session = ctx, r.ID, time.Now(), s
	r.DB = Database{&r.Call}
	s.running.Store(r.ID, cancel)
	go func() {
		defer cancel()
		defer s.running.Delete(r.ID)
		s.send(s.answer(r))
	}()
}

// Serve answers lockstep until the input ends, and then exits. start connects, once for all clients of this process.
func Serve(start func(Init) (Adapter, error)) {
	s := &session{output: json.NewEncoder(os.Stdout), operations: map[string]Question{}, grants: map[string][]Outcome{}}
	// Whatever else is printed goes to the log, where it cannot be taken for a reply.
	os.Stdout = os.Stderr
	input := json.NewDecoder(os.Stdin)
	receive := func(into any) {
		if err := input.Decode(into); errors.Is(err, io.EOF) {
			os.Exit(0)
		} else if err != nil {
			log.Fatal(err)
		}
	}

	var first struct {
		ID    int64             `json:"id"`
		Kinds map[string]string `json:"operations"`
		Init
	}
	receive(&first)
	adapter, err := Adapter{}, errors.New("this shim needs a newer lockstep, whose init names the operations")
	if first.Kinds != nil {
		adapter, err = start(first.Init)
	}
	if err != nil {
		s.send(message{"id": first.ID, "type": "fail", "error": err.Error()})
		log.Fatal(err)
	}
	s.adapter, s.kinds = adapter, first.Kinds
	s.declare(first.ID)
	for {
		next := new(request)
		receive(&next.line)
		// A workload may use a typed field's name for another type. That field stays zero, and the rest are decoded.
		var otherType *json.UnmarshalTypeError
		if err := json.Unmarshal(next.line, next); err != nil && !errors.As(err, &otherType) {
			log.Fatal(err)
		}
		s.accept(next)
	}
}
