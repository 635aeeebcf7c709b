// The clocks, which move only between turns.

package runtime

var virtualClock struct {
	now    int64 // Since the epoch, without the skew.
	skew   int64
	origin int64 // When the monotonic clock read 0.
}

func virtualStartClock(start int64) {
	// Monotonic clocks of different machines have nothing in common.
	const hour = 3600e9
	uptime := (1 + virtual.identity%1000) * hour
	virtualClock.now, virtualClock.origin = start, start-uptime
}

func virtualSetClock(now, skew int64) {
	virtualClock.now, virtualClock.skew = max(virtualClock.now, now), skew
}

//go:nosplit
func virtualMonotonic() int64 { return virtualClock.now - virtualClock.origin }

func virtualNow() (sec int64, nsec int32, mono int64) {
	// Real processes never read the same nanosecond, and programs make seeds and tokens of it.
	wall := virtualClock.now + virtualClock.skew + virtual.identity*1001
	return wall / 1e9, int32(wall % 1e9), virtualMonotonic()
}

// virtualDeadline turns a timer's monotonic time, or 0 for none, into lockstep's.
func virtualDeadline(when int64) int64 {
	wait := when - virtualMonotonic()
	if when == 0 || wait > maxWhen-virtualClock.now {
		return maxWhen
	}
	return virtualClock.now + wait
}
