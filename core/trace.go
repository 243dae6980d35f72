package core

// FERN_TRACE: a slice for each turn, and arrows to it, as events in Chrome's JSON format.
//
// While tracing, no lock is biased, so every op takes its general path, where the hooks are; and the
// gate calls TraceTurn before and after each call. A turn lasts until the next, or until idleness.

import (
	"unicode/utf8"

	"ferntask/internal/lock"
	"ferntask/internal/mem"
	"ferntask/internal/sys"
)

const (
	// A lane is written out at this size, or by a sleeper at this age in ns.
	laneSize, laneAge = 60 << 10, 100_000_000
	mostNameBytes     = 1024
	// An arrow's id is a carrier's number and its count, or this and a task's serial. JSON has 53 bits.
	wakeBits, spawnArrow = 36, 1 << 52
)

// tracing is set before the first carrier exists.
var tracing bool

// A lane is one thread's events.
type lane struct {
	// Guarded by lock, which only the end of the process contends for.
	lock    lock.Spin
	events  Transcript
	message message
	named   bool // the file knows the thread
	inTurn  bool

	// Its thread's alone.
	running *Fiber // nil once its function has returned
	polling bool   // what is woken now is woken by the OS
	wakes   uint64
	writeAt int64
	names   [16]functionName
}

// functionName remembers a look-up, which takes the loader's lock.
type functionName struct {
	fn   uintptr
	text [248]byte
}

func (c *Carrier) TraceTurn() *Fiber {
	f := c.Current
	if (c.inspection.lane.running != f || f.arrow.Load() != 0) && c != listener.Load() {
		c.beginTurn(f)
	}
	return f
}

//go:noinline
func (c *Carrier) traceStart(f *Fiber) {
	f.arrow.Publish(spawnArrow | uint64(f.task.serial))
	c.beginTurn(f)
}

func (c *Carrier) beginTurn(f *Fiber) {
	l := &c.inspection.lane
	name := l.nameOf(f.task)
	m, now := c.lockLane(), sys.Now()
	c.closeSlice(now, l.running)
	c.beginEvent("B", now)
	m.text(`,"name":`)
	m.jsonText(name)
	if f.task != nil {
		m.text(`,"args":{"task":`)
		m.number(int64(f.task.serial))
		m.byte('}')
	}
	m.byte('}')
	if id := f.arrow.Swap(0); id != 0 {
		c.arrowEvent("f", now, id)
	}
	l.inTurn, l.running = true, f
	c.unlockLane()
}

func (l *lane) nameOf(t *Task) string {
	switch {
	case t == nil:
		return "(the thread's own code)"
	case t.extra != nil && t.extra.name != nil:
		return mem.CText(t.extra.name)
	}
	known := &l.names[t.fn/16%uintptr(len(l.names))]
	if known.fn != t.fn {
		known.fn = t.fn
		sys.DescribeCode(t.fn, known.text[:])
	}
	return mem.CText(&known.text[0])
}

// closeSlice says what the fiber, which may be nil, does next.
func (c *Carrier) closeSlice(now int64, f *Fiber) {
	l := &c.inspection.lane
	if !l.inTurn {
		return
	}
	m := &l.message
	c.beginEvent("E", now)
	if l.inTurn = false; f != nil {
		m.text(`,"args":{"then":"`)
		m.text(reasonPhrases[f.reason])
		if noun := reasonNouns[f.reason]; noun != "" {
			m.text(" its ")
			m.text(noun)
		}
		m.text(`"}`)
	}
	m.byte('}')
}

//go:noinline
func (c *Carrier) traceIdle() {
	l := &c.inspection.lane
	c.lockLane()
	c.closeSlice(sys.Now(), l.running)
	l.running = nil
	c.unlockLane()
}

// traceExit leaves the turn open, for the arrows to those who waited for the task.
//
//go:noinline
func (c *Carrier) traceExit(f *Fiber) {
	c.inspection.lane.running = nil
	if f.starter != nil {
		c.traceWakeOf(f.starter)
	} else if f.closer != nil {
		c.traceWakeOf(f.closer)
	}
}

//go:noinline
func (c *Carrier) traceSpawn(t *Task) {
	c.startArrow(spawnArrow | uint64(t.serial))
}

// traceWake is called under the lock of the waiter's queue.
//
//go:noinline
func (c *Carrier) traceWake(w *Waiter) {
	if e, isEntrant := w.sink.(*entrant); isEntrant {
		c.traceWakeOf(e.race.fiber)
	} else if w.fiber != nil {
		c.traceWakeOf(w.fiber)
	}
}

func (c *Carrier) traceWakeOf(f *Fiber) {
	l := &c.inspection.lane
	if l.polling || f.arrow.Load() != 0 {
		return
	}
	l.wakes++
	if id := uint64(c.number)<<wakeBits | l.wakes%(1<<wakeBits); c.startArrow(id) {
		f.arrow.Store(id)
	}
}

func (c *Carrier) startArrow(id uint64) bool {
	c.lockLane()
	inTurn := c.inspection.lane.inTurn
	if inTurn {
		c.arrowEvent("s", sys.Now(), id)
	}
	c.unlockLane()
	return inTurn
}

func (c *Carrier) arrowEvent(phase string, now int64, id uint64) {
	m := &c.inspection.lane.message
	c.beginEvent(phase, now)
	if id&spawnArrow != 0 {
		m.text(`,"name":"spawn"`)
	} else {
		m.text(`,"name":"wake"`)
	}
	m.text(`,"cat":"fern","bp":"e","id":`)
	m.number(int64(id))
	m.byte('}')
}

func (c *Carrier) beginEvent(phase string, now int64) {
	l := &c.inspection.lane
	m := &l.message
	if !l.named {
		l.named = true
		c.beginEvent("M", now)
		m.text(`,"name":"thread_name","args":{"name":"`)
		m.thread(c)
		m.text(`"}}`)
	}
	m.text(",\n" + `{"ph":"`)
	m.text(phase)
	m.text(`","pid":`)
	m.number(int64(traceFile.process))
	m.text(`,"tid":`)
	m.number(int64(c.inspection.thread.Load()))
	m.text(`,"ts":`)
	m.thousandths(now)
}

// jsonText writes any bytes as a string. What is not UTF-8 becomes U+FFFD, as do control
// characters: Perfetto does not decode their escapes.
func (m *message) jsonText(text string) {
	m.byte('"')
	var r rune
	for written, size := 0, 0; text != "" && written < mostNameBytes; {
		r, size = utf8.DecodeRuneInString(text)
		switch {
		case r == '"' || r == '\\':
			m.byte('\\')
			m.byte(text[0])
		case r < ' ' || r == utf8.RuneError:
			m.text("\ufffd")
		default:
			m.text(text[:size])
		}
		text, written = text[size:], written+size
	}
	if r == '\\' {
		m.byte(' ') // Perfetto takes any quote after a backslash for an escaped one, and refuses the file
	}
	m.byte('"')
}

func (c *Carrier) lockLane() *message {
	l := &c.inspection.lane
	l.lock.Acquire()
	l.message.to = &l.events
	return &l.message
}

func (c *Carrier) unlockLane() {
	l := &c.inspection.lane
	if l.events.size >= laneSize {
		l.writeOut()
	}
	l.lock.Release()
}

// traceDue lets the file catch up with a program that hangs, and gives when to call it again.
func (c *Carrier) traceDue() int64 {
	if !tracing {
		return forever
	}
	l, due := &c.inspection.lane, int64(forever)
	c.lockLane()
	if now := sys.Now(); l.events.size+l.message.length == 0 {
		l.writeAt = 0
	} else if l.writeAt == 0 {
		l.writeAt, due = now+laneAge, now+laneAge
	} else if now < l.writeAt {
		due = l.writeAt
	} else {
		l.writeAt = 0
		l.writeOut()
	}
	c.unlockLane()
	return due
}

// endLane is for a thread that has ended, or a process that is ending.
func (c *Carrier) endLane() {
	l := &c.inspection.lane
	c.lockLane()
	c.closeSlice(sys.Now(), nil)
	l.writeOut()
	l.events.free()
	l.named = false
}
