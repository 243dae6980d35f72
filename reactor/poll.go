package reactor

import (
	"ferntask/internal/mem"
	"ferntask/internal/status"
	"ferntask/internal/sys"
)

// A pollPoller waits with poll(2), or with WASI's likeness of it. Place 0 of fds is the bell.
type pollPoller struct {
	bell    sys.Bell
	count   int
	resume  int // where the next scan starts, so that a full batch starves nobody
	fds     []sys.PollFd
	entries []pollEntry // beside fds
	places  []int32     // by descriptor
	events  [eventsPerPoll]event
}

type pollEntry struct {
	cookie uint64
	file   sys.FileIdentity
}

func openPoll(bell sys.Bell) (poller, status.Code) {
	p := mem.New[pollPoller]()
	if p == nil || !mem.Grow(&p.fds, 1) {
		mem.Free(p)
		return nil, status.NoMemory
	}
	p.bell, p.count = bell, 1
	p.fds[0] = sys.PollFd{Fd: int32(bell), Events: sys.PollIn}
	return p, status.OK
}

func (p *pollPoller) add(fd int32, events uint32, cookie uint64) status.Code {
	file, code := sys.Identify(fd)
	switch {
	case code != status.OK || fd == int32(p.bell):
		return status.BadFD
	case file.OnDisk:
		return status.NotPermitted
	case !mem.Grow(&p.fds, p.count+1) || !mem.Grow(&p.entries, p.count+1) || !mem.Grow(&p.places, int(fd)+1):
		return status.NoMemory
	}
	p.fds[p.count] = sys.PollFd{Fd: fd, Events: int16(toPoll(events))}
	p.entries[p.count] = pollEntry{cookie, file}
	p.places[fd] = int32(p.count)
	p.count++
	return status.OK
}

func (p *pollPoller) modify(fd int32, events uint32, cookie uint64) status.Code {
	if p.verify(fd) != status.OK {
		p.forget(fd)
		return status.BadFD
	}
	place := p.places[fd]
	p.fds[place].Events, p.entries[place].cookie = int16(toPoll(events)), cookie
	return status.OK
}

func (p *pollPoller) remove(fd int32) status.Code {
	code := p.verify(fd)
	p.forget(fd)
	return code
}

func (p *pollPoller) verify(fd int32) status.Code {
	if file, code := sys.Identify(fd); code != status.OK || file != p.entries[p.places[fd]].file {
		return status.BadFD
	}
	return status.OK
}

func (p *pollPoller) forget(fd int32) {
	place := p.places[fd]
	p.count--
	p.fds[place], p.entries[place] = p.fds[p.count], p.entries[p.count]
	p.places[p.fds[place].Fd] = place
}

func (p *pollPoller) wait(timeout int64) ([]event, status.Code) {
	ready := sys.Poll(p.fds[:p.count], timeout)
	if ready == int(status.Interrupted) {
		return nil, status.Interrupted
	}
	if ready > 0 && p.fds[0].Revents != 0 {
		p.bell.Silence()
		ready--
	}
	events := p.events[:min(max(ready, 0), eventsPerPoll)]
	place := p.resume
	for n := 0; n < len(events); place++ {
		if place == 0 || place >= p.count {
			place = 1
		}
		if got := p.fds[place].Revents; got != 0 {
			events[n] = event{p.entries[place].cookie, fromPoll(uint32(got))}
			n++
		}
	}
	if p.resume = 0; ready > eventsPerPoll {
		p.resume = place
	}
	return events, status.OK
}

func (p *pollPoller) interrupt() { p.bell.Ring() }

func (p *pollPoller) close() {
	p.bell.Close()
	mem.FreeSlice(p.fds)
	mem.FreeSlice(p.entries)
	mem.FreeSlice(p.places)
	mem.Free(p)
}

// epoll and poll(2) number their events alike.

func toPoll(events uint32) uint32 {
	return events&Readable*sys.PollIn | events&Writable/Writable*sys.PollOut
}

func fromPoll(events uint32) uint32 {
	if events&sys.PollFailed != 0 {
		return Readable | Writable
	}
	return events&sys.PollIn*Readable | events&sys.PollOut/sys.PollOut*Writable
}

func (*pollPoller) subscribe(int32, uint32, uint64, bool) status.Code { return unsupported }
