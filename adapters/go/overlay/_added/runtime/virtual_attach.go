// Decides at the start whether this process runs on lockstep's virtual clock. There is no heap yet.

package runtime

import (
	"internal/strconv"
	"internal/stringslite"
	"unsafe"
)

var virtual struct {
	on       bool
	identity int64
}

// virtualAttach leaves the process an ordinary one unless lockstep started it and it has lockstep's pipe for input.
func virtualAttach() {
	if islibrary || isarchive || isSecureMode() {
		return
	}
	name, rest, _ := stringslite.Cut(virtualVariable(), " ")
	var numbers [3]int64
	for i := range numbers {
		var field string
		field, rest, _ = stringslite.Cut(rest, " ")
		number, err := strconv.ParseInt(field, 10, 64)
		if err != nil {
			return
		}
		numbers[i] = number
	}
	inode, identity, start := numbers[0], numbers[1], numbers[2]
	if !virtualInputIsPipe(uint64(inode)) || !virtualDial(name) {
		return
	}
	virtual.on, virtual.identity = true, identity
	numCPUStartup = 1 // Libraries size their pools by it.
	virtualStartClock(start)
	virtualSeed(0)

	// Package os gives a descriptor to the poller only if it is non-blocking already.
	const getFlags, setFlags = 3, 4
	flags, _ := fcntl(0, getFlags, 0)
	fcntl(0, setFlags, flags|_O_NONBLOCK)

	attached := virtualMessage{kind: virtualAttached, number: virtualVersion}
	attached.setText(Version())
	virtualSend(&attached, -1)
}

func virtualVariable() string {
	for i := argc + 1; argv_index(argv, i) != nil; i++ {
		if value, found := stringslite.CutPrefix(gostringnocopy(argv_index(argv, i)), "LOCKSTEP_SCHEDULER="); found {
			return value
		}
	}
	return ""
}

func virtualInputIsPipe(inode uint64) bool {
	const getPipeSize = 1032
	var status struct {
		device, inode uint64
		_             [16]uint64
	}
	_, errno := fcntl(0, getPipeSize, 0)
	return errno == 0 && virtualSyscall(virtualSysFstat, 0, unsafe.Pointer(&status), 0) == 0 && status.inode == inode
}

// syscall_virtualPid is 0 in real time. No real process has such a number.
//
//go:linkname syscall_virtualPid syscall.runtime_virtualPid
func syscall_virtualPid() int {
	if !virtual.on {
		return 0
	}
	return 5_000_000 + int(virtual.identity)
}
