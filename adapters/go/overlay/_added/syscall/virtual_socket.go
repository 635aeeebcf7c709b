// Connections on lockstep's virtual clock. Each is a pair of Unix sockets, in which what is written can be read at
// once, and passes for TCP.

package syscall

import (
	"internal/strconv"
	"sync"
)

const (
	virtualFirstPort = 1
	virtualMostNodes = 15
)

var virtualHost = [4]byte{127, 0, 0, 1}

type virtualEnd int

const (
	virtualLocal virtualEnd = iota
	virtualRemote
)

var virtualConnections struct {
	sync.Mutex
	serial uint64
	// By the socket's inode, because descriptors are copied and reused.
	ports map[uint64][2]int
}

func virtualConnect(fd int, to Sockaddr) error {
	kind, err := GetsockoptInt(fd, SOL_SOCKET, SO_TYPE)
	if err != nil {
		return err
	}
	address, isIPv4 := to.(*SockaddrInet4)
	if kind != SOCK_STREAM || !isIPv4 || address.Addr != virtualHost ||
		address.Port < virtualFirstPort || address.Port >= virtualFirstPort+virtualMostNodes {
		return virtualRefuse("connects to " + virtualDescribe(to))
	}
	inode, farEnd, err := virtualReplaceByPair(fd)
	if err != nil {
		return err
	}
	defer Close(farEnd)

	all := &virtualConnections
	all.Lock()
	defer all.Unlock()
	if all.ports == nil {
		all.ports = map[uint64][2]int{}
	}
	all.serial++
	all.ports[inode] = [2]int{virtualLocal: 40000 + int(all.serial%20000), virtualRemote: address.Port}
	reportConnected(address.Port-virtualFirstPort, all.serial, farEnd)
	return nil
}

func virtualReplaceByPair(fd int) (inode uint64, farEnd int, err error) {
	flags, err := fcntl(fd, F_GETFL, 0)
	if err != nil {
		return 0, 0, err
	}
	pair, err := Socketpair(AF_UNIX, SOCK_STREAM|SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, 0, err
	}
	defer Close(pair[0])
	var status Stat_t
	if err = Fstat(pair[0], &status); err == nil {
		err = SetNonblock(pair[0], flags&O_NONBLOCK != 0)
	}
	if err == nil {
		err = Dup3(pair[0], fd, O_CLOEXEC)
	}
	if err != nil {
		Close(pair[1])
	}
	return status.Ino, pair[1], err
}

// virtualAddress is nil unless virtualConnect made the socket.
func virtualAddress(fd int, end virtualEnd) Sockaddr {
	var status Stat_t
	if virtualPid == 0 || Fstat(fd, &status) != nil || status.Mode&S_IFMT != S_IFSOCK {
		return nil
	}
	virtualConnections.Lock()
	defer virtualConnections.Unlock()
	ports, found := virtualConnections.ports[status.Ino]
	if !found {
		return nil
	}
	return &SockaddrInet4{Addr: virtualHost, Port: ports[end]}
}

func virtualDescribe(address Sockaddr) string {
	text := ""
	switch address := address.(type) {
	case *SockaddrInet4:
		for _, part := range address.Addr {
			text += "." + strconv.Itoa(int(part))
		}
		return text[1:] + ":" + strconv.Itoa(address.Port)
	case *SockaddrInet6:
		for i := 0; i < len(address.Addr); i += 2 {
			text += ":" + strconv.FormatUint(uint64(address.Addr[i])<<8|uint64(address.Addr[i+1]), 16)
		}
		return "[" + text[1:] + "]:" + strconv.Itoa(address.Port)
	case *SockaddrUnix:
		return address.Name
	}
	return "an address of another family"
}
