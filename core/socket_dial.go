package core

// Happy Eyeballs (RFC 8305): try the addresses in order, each a short while after the one before or
// as soon as any fails. The first to connect wins, and the rest are closed.

import (
	"golang.org/x/sys/unix"

	"ferntask/core/address"
	"ferntask/internal/mem"
	"ferntask/internal/status"
	"ferntask/internal/sys"
	"ferntask/reactor"
)

// dialDelay is the RFC's Connection Attempt Delay.
const dialDelay = 250_000_000

type dialling struct {
	dials      []dial // beside the addresses
	started    int
	inProgress int
	failure    status.Code
	timer      reactor.Timer
}

// A dial has a descriptor exactly while its watch is active.
type dial struct {
	watch   reactor.Watch
	opening *opening
	to      *sys.Address
	fd      int32
}

func (o *opening) beginDialling() int64 {
	if o.dials = mem.Make[dial](len(o.addresses)); o.dials == nil {
		return int64(status.NoMemory)
	}
	return o.dialNext()
}

func (o *opening) dialNext() int64 {
	loop := &o.watcher.home.loop
	loop.Disarm(&o.timer)
	for o.started < len(o.dials) {
		d := &o.dials[o.started]
		d.opening, d.to, d.watch.Target = o, &o.addresses[o.started], d
		result := d.start()
		if result == int64(status.Again) && d.to.Family == unix.AF_UNIX {
			// The listener's backlog is full.
			loop.Arm(&o.timer, loop.Now()+crowdedRest)
			return pending
		}
		if o.started++; result < 0 {
			o.noteFailure(status.Code(result))
			continue
		}
		if result == pending && o.started < len(o.dials) {
			loop.Arm(&o.timer, loop.Now()+dialDelay)
		}
		return result
	}
	if o.inProgress > 0 {
		return pending
	}
	return int64(o.failure)
}

// noteFailure keeps the first, unless all it says is that this machine lacks that family.
func (o *opening) noteFailure(code status.Code) {
	switch unix.Errno(-o.failure) {
	case 0, unix.EAFNOSUPPORT, unix.EADDRNOTAVAIL, unix.ENETUNREACH:
		o.failure = code
	}
}

func (o *opening) Expired() { o.report(o.dialNext()) }

// hangUp closes the dials that are in progress.
func (o *opening) hangUp() {
	loop := &o.watcher.home.loop
	loop.Disarm(&o.timer)
	for i := range o.dials[:o.started] {
		if d := &o.dials[i]; d.watch.Active() {
			loop.Unwatch(&d.watch)
			sys.Close(d.fd)
		}
	}
}

func (d *dial) start() int64 {
	if d.fd = sys.NewSocket(d.to.Family, unix.SOCK_STREAM); d.fd < 0 {
		return int64(d.fd)
	}
	code := sys.Connect(d.fd, d.to)
	if code != -status.Code(unix.EINPROGRESS) {
		return d.end(code)
	}
	// Over loopback the handshake is usually over by now.
	ready := sys.ReadyNow(d.fd, false, true)
	if ready == 0 {
		ready = d.opening.watcher.home.loop.Watch(&d.watch, d.fd, Writable)
	}
	if ready != 0 {
		return d.end(d.outcome(ready))
	}
	d.opening.inProgress++
	return pending
}

func (d *dial) Ready(ready int32) {
	o := d.opening
	o.inProgress--
	result := d.end(d.outcome(ready))
	if result < 0 {
		o.noteFailure(status.Code(result))
		result = o.dialNext()
	}
	o.report(result)
}

func (d *dial) outcome(ready int32) status.Code {
	if ready < 0 {
		return status.Code(ready)
	}
	if errno := sys.Option(d.fd, unix.SO_ERROR); errno != 0 {
		return status.Code(min(errno, -errno))
	}
	// Where nothing listens, the kernel may pick that very port for this end, and join it to itself.
	own := &d.opening.watcher.home.io.address
	if sys.LocalAddress(d.fd, own) == status.OK && address.Same(own, d.to) {
		return -status.Code(unix.ECONNREFUSED)
	}
	return status.OK
}

func (d *dial) end(code status.Code) int64 {
	if code != status.OK {
		sys.Close(d.fd)
		return int64(code)
	}
	kind := kindOf(d.to.Family, unix.SOCK_STREAM)
	if kind == tcpStream {
		sendAtOnce(d.fd)
	}
	id := d.opening.watcher.home.own(d.fd, kind, false)
	if id > 0 {
		d.opening.hangUp()
	}
	return id
}
