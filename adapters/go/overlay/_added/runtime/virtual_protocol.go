// The messages between lockstep and this process, as lockstep's src/runtime/scheduler/protocol.h defines them.

package runtime

import (
	"internal/runtime/syscall/linux"
	"unsafe"
)

const virtualVersion = 1

const (
	virtualAttached = iota + 1
	virtualIdle
	virtualConnected
	virtualUnsupported
	virtualExiting
	virtualRun
)

type virtualMessage struct {
	kind, number int32
	time, skew   int64
	value        uint64
	text         [96]byte
}

func (m *virtualMessage) setText(text string) { copy(m.text[:len(m.text)-1], text) }

// virtualControl is the socket to lockstep.
var virtualControl uintptr

// virtualDial connects to a name in the abstract namespace.
func virtualDial(name string) bool {
	const afUnix, sockSeqpacket = 1, 5
	address := sockaddr_un{family: afUnix}
	length := unsafe.Offsetof(address.path) + 1 + uintptr(copy(address.path[1:], name))
	fd, _, errno := linux.Syscall6(virtualSysSocket, afUnix, sockSeqpacket|_O_CLOEXEC, 0, 0, 0, 0)
	if errno != 0 {
		return false
	}
	if virtualSyscall(virtualSysConnect, fd, unsafe.Pointer(&address), length) < 0 {
		closefd(int32(fd))
		return false
	}
	virtualControl = fd
	return true
}

// virtualSend passes the descriptor along, unless it is negative. A failure is left for the next receive to notice.
//
// It must not grow the stack, since the header points into it.
//
//go:nosplit
func virtualSend(message *virtualMessage, descriptor int32) {
	const solSocket, scmRights, msgNosignal = 1, 1, 0x4000
	part := struct{ base, length uintptr }{uintptr(unsafe.Pointer(message)), unsafe.Sizeof(*message)}
	rights := struct {
		length                  uintptr
		level, kind, descriptor int32
	}{level: solSocket, kind: scmRights, descriptor: descriptor}
	rights.length = unsafe.Offsetof(rights.descriptor) + unsafe.Sizeof(descriptor)
	var header struct{ name, nameLength, parts, partCount, control, controlLength, flags uintptr }
	header.parts, header.partCount = uintptr(unsafe.Pointer(&part)), 1
	if descriptor >= 0 {
		header.control, header.controlLength = uintptr(unsafe.Pointer(&rights)), unsafe.Sizeof(rights)
	}
	virtualSyscall(virtualSysSendmsg, virtualControl, unsafe.Pointer(&header), msgNosignal)
}

// virtualAwaitRun blocks the whole process until its next turn.
func virtualAwaitRun(run *virtualMessage) {
	size := unsafe.Sizeof(*run)
	received := virtualSyscall(linux.SYS_READ, virtualControl, unsafe.Pointer(run), size)
	if received <= 0 {
		exit(0)
	}
	if uintptr(received) != size || run.kind != virtualRun {
		print("lockstep sent a message that this program's overlay does not know. Build the program again.\n")
		exit(2)
	}
}

// virtualSyscall returns -1 for any failure.
//
//go:nosplit
func virtualSyscall(number, fd uintptr, data unsafe.Pointer, argument uintptr) int {
	for {
		result, _, errno := linux.Syscall6(number, fd, uintptr(data), argument, 0, 0, 0)
		if errno != _EINTR {
			return int(result)
		}
	}
}

//go:nosplit
func virtualReportExit(status int32) {
	if virtual.on {
		virtualSend(&virtualMessage{kind: virtualExiting, number: status}, -1)
	}
}

//go:linkname syscall_reportConnected syscall.reportConnected
func syscall_reportConnected(node int, serial uint64, farEnd int) {
	virtualSend(&virtualMessage{kind: virtualConnected, number: int32(node), value: serial}, int32(farEnd))
}

//go:linkname syscall_reportUnsupported syscall.reportUnsupported
func syscall_reportUnsupported(deed string) {
	message := virtualMessage{kind: virtualUnsupported}
	message.setText(deed)
	virtualSend(&message, -1)
}
