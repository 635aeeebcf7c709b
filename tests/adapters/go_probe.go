// A lock adapter for go_overlay_test.py. Its argument names what it does besides locking.
package main

import (
	"bufio"
	cryptorand "crypto/rand"
	"errors"
	"fmt"
	"math/rand"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"lockstep/adapters/lockstep"
)

type server struct {
	*net.TCPConn
	replies *bufio.Reader
}

// command is for those that answer in one line.
func (s server) command(words ...string) (string, error) {
	request := fmt.Sprintf("*%d\r\n", len(words))
	for _, word := range words {
		request += fmt.Sprintf("$%d\r\n%s\r\n", len(word), word)
	}
	if _, err := s.Write([]byte(request)); err != nil {
		return "", err
	}
	return s.replies.ReadString('\n')
}

func elapsed(work func()) time.Duration {
	start := time.Now()
	work()
	return time.Since(start)
}

// promises are what must hold on the virtual clock.
var promises = []struct {
	name  string
	holds func(server) bool
}{
	{"one processor", func(server) bool {
		runtime.GOMAXPROCS(4)
		return runtime.GOMAXPROCS(0) == 1 && runtime.NumCPU() == 1
	}},
	{"a made-up pid", func(server) bool { return os.Getpid() >= 5_000_000 }},
	{"work takes no time", func(server) bool {
		return elapsed(func() { os.ReadFile("/proc/self/maps"); runtime.GC() }) == 0
	}},
	{"a sleep takes its time", func(server) bool {
		slept := elapsed(func() { time.Sleep(50 * time.Millisecond) })
		return slept >= 50*time.Millisecond && slept <= 51*time.Millisecond
	}},
	{"waiting on the clock ends", func(server) bool {
		for end := time.Now().Add(5 * time.Millisecond); time.Now().Before(end); {
		}
		return true
	}},
	{"waiting with Gosched ends", func(server) bool {
		var due atomic.Bool
		time.AfterFunc(5*time.Millisecond, func() { due.Store(true) })
		for !due.Load() {
			runtime.Gosched()
		}
		return true
	}},
	{"descriptors come before timers", func(server) bool {
		from, to, _ := os.Pipe()
		defer from.Close()
		defer to.Close()
		first := make(chan string, 2)
		go func() { from.Read(make([]byte, 1)); first <- "descriptor" }()
		time.Sleep(time.Millisecond)
		time.AfterFunc(0, func() { first <- "timer" })
		to.WriteString("x")
		return <-first == "descriptor"
	}},
	{"a read meets its deadline", func(s server) bool {
		s.SetReadDeadline(time.Now().Add(5 * time.Millisecond))
		defer s.SetReadDeadline(time.Time{})
		_, err := s.Read(make([]byte, 1))
		return errors.Is(err, os.ErrDeadlineExceeded)
	}},
	{"the socket passes for TCP", func(s server) bool {
		return s.SetNoDelay(false) == nil && s.SetKeepAlivePeriod(time.Minute) == nil &&
			s.RemoteAddr().(*net.TCPAddr).String() == "127.0.0.1:1" && s.LocalAddr().(*net.TCPAddr).IP.IsLoopback()
	}},
}

var (
	garbage   []byte
	finalized atomic.Int64
)

func mapOrder() (order []int) {
	byAddress := map[*int]bool{}
	for i := range 20 {
		byAddress[&i] = true
	}
	for i := range byAddress {
		order = append(order, *i)
	}
	return order
}

func selectOrder() (order string) {
	closed := make(chan bool)
	close(closed)
	for range 32 {
		select {
		case <-closed:
			order += "a"
		case <-closed:
			order += "b"
		}
	}
	return order
}

// finishOrder makes goroutines race, on locked threads and with garbage enough for a collection every few calls.
func finishOrder() (order []int) {
	var mutex sync.Mutex
	var all sync.WaitGroup
	for i := range 8 {
		all.Go(func() {
			runtime.LockOSThread()
			for range 16 {
				garbage = make([]byte, 32<<10)
				runtime.SetFinalizer(&garbage[0], func(*byte) { finalized.Add(1) })
				if rand.Intn(2) == 0 {
					runtime.Gosched()
				}
			}
			mutex.Lock()
			defer mutex.Unlock()
			order = append(order, i)
		})
	}
	all.Wait()
	return order
}

// observe gives all that differs between two runs of an ordinary Go program.
func observe(s server) string {
	return fmt.Sprintf("pid=%d wall=%d address=%v crypto=%s math=%d map=%v select=%s race=%v finalized=%d",
		os.Getpid(), time.Now().UnixNano(), s.LocalAddr(), cryptorand.Text(), rand.Int63(), mapOrder(), selectOrder(),
		finishOrder(), finalized.Load())
}

func prepare(s server) error {
	switch os.Args[1] {
	case "checks":
		for _, promise := range promises {
			if !promise.holds(s) {
				return errors.New("broken promise: " + promise.name)
			}
		}
	case "observes":
		signal.Notify(make(chan os.Signal, 1), syscall.SIGUSR1) // This takes a second thread.
	case "connects":
		_, err := net.Dial("tcp", os.Args[2])
		return err
	case "spawns":
		return exec.Command("true").Run()
	}
	return nil
}

func (s server) acquire(call *lockstep.Call) (lockstep.Outcome, error) {
	if os.Args[1] == "observes" {
		if _, err := s.command("SET", call.Key+":seen", observe(s)); err != nil {
			return lockstep.Outcome{}, err
		}
	}
	reply, err := s.command("SET", call.Key, call.Token, "NX", "PX", fmt.Sprint(call.TTL))
	return lockstep.Outcome{OK: reply == "+OK\r\n", Release: func(*lockstep.Call) error {
		_, err := s.command("DEL", call.Key)
		return err
	}}, err
}

func main() {
	if os.Args[1] == "describes" {
		fmt.Println(os.Getpid(), time.Now().Unix(), runtime.GOMAXPROCS(0), cryptorand.Text(), rand.Int63())
		return
	}
	lockstep.Serve(func(init lockstep.Init) (lockstep.Adapter, error) {
		connection, err := net.Dial("tcp", strings.TrimPrefix(init.Nodes[0], "redis://"))
		if err != nil {
			return lockstep.Adapter{}, err
		}
		s := server{connection.(*net.TCPConn), bufio.NewReader(connection)}
		return lockstep.Adapter{Workload: "lock", Acquire: s.acquire}, prepare(s)
	})
}
