package reactor

import (
	"golang.org/x/sys/unix"

	"ferntask/internal/mem"
	"ferntask/internal/sanitizer"
	"ferntask/internal/status"
	"ferntask/internal/sys"
)

type epollPoller struct {
	epoll    sys.Epoll
	bell     sys.Bell // edge-triggered, so it is never silenced
	noPwait2 bool
	raw      [eventsPerPoll]unix.EpollEvent
	events   [eventsPerPoll]event
}

func openEpoll(bell sys.Bell) (poller, status.Code) {
	epoll, code := sys.NewEpoll()
	if code != status.OK {
		return nil, code
	}
	if code = epoll.Control(unix.EPOLL_CTL_ADD, int32(bell), unix.EPOLLIN|unix.EPOLLET, bellTag); code == status.OK {
		if p := mem.New[epollPoller](); p != nil {
			p.epoll, p.bell = epoll, bell
			return p, status.OK
		}
		code = status.NoMemory
	}
	epoll.Close()
	return nil, code
}

func (p *epollPoller) add(fd int32, events uint32, cookie uint64) status.Code {
	if fd == int32(p.bell) || fd == int32(p.epoll) {
		return status.BadFD
	}
	code := p.epoll.Control(unix.EPOLL_CTL_ADD, fd, toPoll(events)|unix.EPOLLONESHOT, cookie)
	if code == -status.Code(unix.EEXIST) {
		// It was closed while watched, and a duplicate has brought the file back to this number.
		return p.modify(fd, events, cookie)
	}
	return code
}

func (p *epollPoller) modify(fd int32, events uint32, cookie uint64) status.Code {
	return closedIfFailed(p.epoll.Control(unix.EPOLL_CTL_MOD, fd, toPoll(events)|unix.EPOLLONESHOT, cookie))
}

func (p *epollPoller) subscribe(fd int32, events uint32, cookie uint64, again bool) status.Code {
	wanted := toPoll(events) | unix.EPOLLET | unix.EPOLLRDHUP | unix.EPOLLPRI
	if !again {
		if code := p.epoll.Control(unix.EPOLL_CTL_ADD, fd, wanted, cookie); code != -status.Code(unix.EEXIST) {
			return code
		}
	}
	return p.epoll.Control(unix.EPOLL_CTL_MOD, fd, wanted, cookie)
}

func (p *epollPoller) remove(fd int32) status.Code {
	return closedIfFailed(p.epoll.Control(unix.EPOLL_CTL_DEL, fd, 0, 0))
}

// The error depends on what the number names now: nothing, a file on disk, or something else.
func closedIfFailed(code status.Code) status.Code {
	if code != status.OK {
		return status.BadFD
	}
	return status.OK
}

func (p *epollPoller) wait(timeout int64) ([]event, status.Code) {
	n := p.fetch(timeout)
	if n == int(status.Interrupted) {
		return nil, status.Interrupted
	}
	events := p.events[:max(n, 0)]
	for i := range events {
		events[i] = event{sys.EpollCookie(&p.raw[i]), fromPoll(p.raw[i].Events)}
		if p.raw[i].Events&(unix.EPOLLRDHUP|unix.EPOLLPRI|unix.EPOLLERR|unix.EPOLLHUP) != 0 {
			events[i].events |= Doubtful
		}
	}
	return events, status.OK
}

func (p *epollPoller) fetch(timeout int64) int {
	if timeout == 0 {
		return p.epoll.Take(p.raw[:])
	}
	// Valgrind 3.19 warns of a system call that it does not know.
	if !p.noPwait2 && !sanitizer.UnderValgrind() {
		if n := p.epoll.Wait(p.raw[:], timeout); n >= 0 || n == int(status.Interrupted) {
			return n
		}
		p.noPwait2 = true // an old kernel, an emulator or a sandbox
	}
	self := [1]unix.PollFd{{Fd: int32(p.epoll), Events: unix.POLLIN}}
	if n := sys.Poll(self[:], timeout); n <= 0 {
		return n
	}
	return p.epoll.Take(p.raw[:])
}

func (p *epollPoller) interrupt() { p.bell.Ring() }

func (p *epollPoller) close() {
	p.epoll.Close()
	p.bell.Close()
	mem.Free(p)
}
