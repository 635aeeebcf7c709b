// The process as it sees itself on lockstep's virtual clock.

package syscall

// These are in package runtime.
func runtime_virtualPid() int
func reportConnected(node int, serial uint64, farEnd int)
func reportUnsupported(deed string)

// virtualPid is 0 in real time.
var virtualPid = runtime_virtualPid()

// virtualRefuse tells lockstep of something that would happen outside its schedule.
func virtualRefuse(deed string) error {
	reportUnsupported(deed)
	return EPERM
}
