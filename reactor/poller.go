package reactor

import "ferntask/internal/status"

// Events of a descriptor, as the header numbers them.
const (
	Readable = 1
	Writable = 2
)

// ValidEvents reports one of the two, or both.
func ValidEvents(events uint32) bool { return events != 0 && events&^(Readable|Writable) == 0 }

// A poller is the OS's way to wait for descriptors. It knows a descriptor by its number and by the
// file that the number named when it was added.
type poller interface {
	// add asks for one event. It gives NotPermitted for a file that is always ready.
	add(fd int32, events uint32, cookie uint64) status.Code
	// modify asks again. If the number no longer names its file, it gives BadFD and forgets it.
	modify(fd int32, events uint32, cookie uint64) status.Code
	// subscribe asks for an event at each change, until remove. It may give unsupported, or NotPermitted as add does.
	subscribe(fd int32, events uint32, cookie uint64, again bool) status.Code
	// remove forgets a descriptor, and gives BadFD as modify does.
	remove(fd int32) status.Code
	// wait gives events that are valid until its next call, and OK or Interrupted.
	// Each descriptor that it reports, unless subscribed, must then be modified or removed.
	wait(timeout int64) ([]event, status.Code)
	// interrupt, from any thread, ends the present wait or the next.
	interrupt()
	// close frees the poller. It has no effect on another process that shares it.
	close()
}

// An event has both Readable and Writable after an error or a hang-up.
type event struct {
	cookie uint64
	events uint32
}

// eventsPerPoll bounds a poll, so that timers and ready tasks get their turn.
const eventsPerPoll = 256

// The low bits of a cookie say whose it is.
const (
	bellTag  = iota // the poller's own wake-up
	watchTag        // above the tag: the descriptor, then its generation from bit 33
	ownedTag        // a lasting registration of a descriptor that the library owns
	tagBits  = 2
	tagMask  = 1<<tagBits - 1
)
