// When garbage is collected. A collection reorders the goroutines that are ready, and its moment depends on trifles
// such as the size of the environment. So it waits until none is ready, and a short trial has none at all.

package runtime

const (
	virtualLeastHeapWhenIdle = 32 << 20
	virtualLeastHeapWhenBusy = 256 << 20
)

// virtualCollectionDue replaces the triggers by heap and by time. The latter stands for the end of a turn.
func virtualCollectionDue(kind gcTriggerKind) bool {
	trigger, _ := gcController.trigger()
	live := gcController.heapLive.Load()
	if kind == gcTriggerTime {
		return live >= max(trigger, virtualLeastHeapWhenIdle)
	}
	return live/2 >= trigger && live >= virtualLeastHeapWhenBusy
}

// virtualCollectIfDue wakes the goroutine that starts a collection, as sysmon would. While the clock stands still,
// the scheduler always prefers the mark worker, so the collection ends within this turn.
func virtualCollectIfDue() bool {
	if !(gcTrigger{kind: gcTriggerTime}).test() || !forcegc.idle.Load() {
		return false
	}
	lock(&forcegc.lock)
	forcegc.idle.Store(false)
	ready(forcegc.g, 0, false)
	unlock(&forcegc.lock)
	return true
}
