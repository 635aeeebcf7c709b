// Taking turns with lockstep. There is one P, and its thread keeps it through system calls and between turns, so no
// two threads ever race for work.

package runtime

// virtualFindWork is the scheduler's last resort when its queues are empty. It returns when they may not be.
//
// Descriptors come before timers: after a pause, a reply that has arrived is read before its deadline can expire.
//
//go:yeswritebarrierrec
func virtualFindWork(pp *p) {
	if virtualReadyDescriptors() {
		return
	}
	if _, _, ran := pp.timers.check(0, nil); ran {
		return
	}
	if virtualCollectIfDue() {
		return
	}
	virtualEndTurn(virtualNextTimer(&pp.timers))
}

// virtualReadyDescriptors queues the oldest goroutine first. The kernel's order depends on the moments at which
// lockstep read from the other ends.
func virtualReadyDescriptors() bool {
	var sorted gList
	for {
		ready, delta := netpoll(0)
		if ready.empty() {
			break
		}
		netpollAdjustWaiters(delta)
		for !ready.empty() {
			virtualInsertByAge(&sorted, ready.pop())
		}
	}
	found := !sorted.empty()
	injectglist(&sorted)
	return found
}

func virtualInsertByAge(list *gList, gp *g) {
	link := &list.head
	for link.ptr() != nil && link.ptr().goid < gp.goid {
		link = &link.ptr().schedlink
	}
	gp.schedlink = *link
	link.set(gp)
	list.size++
}

// virtualNextTimer first drops the timers that were stopped or moved, each of which would cost a turn.
func virtualNextTimer(ts *timers) int64 {
	ts.lock()
	ts.adjust(nanotime(), true)
	ts.unlock()
	return ts.wakeTime()
}

func virtualEndTurn(nextTimer int64) {
	message := virtualMessage{kind: virtualIdle, time: virtualDeadline(nextTimer)}
	virtualSend(&message, -1)
	virtualAwaitRun(&message)
	virtualSetClock(message.time, message.skew)
	if message.value != 0 {
		virtualSeed(message.value)
	}
	virtualPolls = 0
}

// virtualPolls counts this turn's readings of the clock and calls of Gosched.
var virtualPolls int

// virtualNotePoll puts a goroutine to sleep that seems to be busy waiting, since the turn would never end.
//
//go:yeswritebarrierrec
func virtualNotePoll() {
	const mostPolls, pollsBetweenNaps, nap = 10_000, 1000, 1e6
	if !virtualInProgram() {
		return
	}
	if virtualPolls++; virtualPolls >= mostPolls {
		virtualPolls = 0
		timeSleep(nap)
		virtualPolls = mostPolls - pollsBetweenNaps // A long wait would cost as much real time otherwise.
	}
}

// virtualInProgram says whether the caller is a goroutine that may block, and not the runtime at work.
//
//go:nosplit
func virtualInProgram() bool {
	gp := getg()
	return gp == gp.m.curg && gp.m.locks == 0 && gp.m.preemptoff == ""
}
