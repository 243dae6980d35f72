package core

// Making a socket from the text of an address: look the name up if need be, then bind or connect.

import (
	"golang.org/x/sys/unix"

	"ferntask/core/address"
	"ferntask/internal/handle"
	"ferntask/internal/mem"
	"ferntask/internal/status"
	"ferntask/internal/sys"
	"ferntask/reactor"
)

// A purpose is enum purpose in capi/sockets.c.
type purpose uint32

const (
	toConnect purpose = iota
	toListen
	toBindDatagrams
	toConnectDatagrams
)

func (p purpose) style() int32 {
	if p == toConnect || p == toListen {
		return unix.SOCK_STREAM
	}
	return unix.SOCK_DGRAM
}

func (p purpose) binds() bool { return p == toListen || p == toBindDatagrams }

// An opening works for a fiber or for a token, on that one's thread.
//
// Invariants:
//   - Its steps give a socket's id, a status, or pending. After the first two it holds only memory.
//   - While job is set, the lookup is the job's to write.
type opening struct {
	watcher Waiter // of the job
	purpose purpose
	fiber   *Fiber
	source  reactor.Source // if there is no fiber

	job       handle.ID
	lookup    *address.Lookup
	abandoned bool // it has ended, and is freed once watcher comes home

	addresses []sys.Address
	literal   [2]sys.Address
	dialling
}

const pending = 0

func (c *Carrier) newOpening(p purpose) *opening {
	o := mem.New[opening]()
	if o != nil {
		o.watcher.home, o.watcher.sink, o.watcher.cancelled = c, o, &uncancellable
		o.purpose, o.timer.Target = p, o
	}
	return o
}

func (o *opening) free() {
	if o.job != 0 {
		o.abandoned = true
		return
	}
	mem.Free(o.lookup)
	mem.FreeSlice(o.dials)
	mem.Free(o)
}

func (c *Carrier) OpenSocket(text *byte, p purpose) *Fiber {
	f := c.Current
	if code := f.interruption(); code != status.OK {
		return c.refuse(f, code)
	}
	o := c.newOpening(p)
	if o == nil {
		return c.refuse(f, status.NoMemory)
	}
	o.fiber = f
	if result := o.begin(text); result != pending {
		o.free()
		return c.proceed(f, result)
	}
	f.saved[0] = int64(mem.Address(o))
	c.park(f, connecting, abandonOpening)
	return c.next()
}

func abandonOpening(_ *Carrier, f *Fiber, code status.Code) {
	o := mem.At[opening](uintptr(f.saved[0]))
	o.Stop()
	o.report(int64(code))
}

// report passes on the result of a step that ran later than begin.
func (o *opening) report(result int64) {
	switch {
	case result == pending:
	case o.fiber != nil:
		o.watcher.home.resume(o.fiber, result)
		o.free()
	default:
		o.source.Complete(result)
	}
}

// Stop withdraws whatever is in progress. A lookup cannot be stopped, so it is left to end alone.
func (o *opening) Stop() (int64, bool) {
	o.hangUp()
	c := o.watcher.home
	if o.job == 0 {
		return 0, false
	}
	t, home := c.lockTask(o.job)
	if o.watcher.queue == nil {
		c.release(&home.lock)
		return 0, false
	}
	o.watcher.queue.remove(&o.watcher)
	t.extra.copied, o.lookup, o.job = mem.At[byte](mem.Address(o.lookup)), nil, 0
	if t.state |= detached; t.state&queued != 0 {
		t.state |= cancelled
	}
	c.release(&home.lock)
	return 0, false
}

// Release is a token's last hook.
func (o *opening) Release(value int64, lost bool) {
	if lost && value > 0 {
		o.watcher.home.closeSocket(handle.ID(value))
	}
	o.free()
}

func (o *opening) begin(text *byte) int64 {
	if text == nil {
		return int64(status.Invalid)
	}
	switch form, name := address.Parse(mem.CText(text), &o.literal[0]); form {
	case address.Numeric:
		o.addresses = o.literal[:1]
	case address.PortOnly:
		o.useLocalAddresses(&o.literal[0])
	case address.Named:
		return o.resolve(name)
	default:
		return int64(status.BadAddress)
	}
	return o.useAddresses()
}

func (o *opening) useLocalAddresses(withPort *sys.Address) {
	first, second := uint16(unix.AF_INET), uint16(unix.AF_INET6)
	if o.purpose.binds() {
		// The IPv6 wildcard takes IPv4 as well.
		first, second = second, first
	}
	address.SetLocal(&o.literal[0], withPort, first, o.purpose.binds())
	address.SetLocal(&o.literal[1], withPort, second, o.purpose.binds())
	o.addresses = o.literal[:]
}

func (o *opening) resolve(name address.Name) int64 {
	c := o.watcher.home
	if o.lookup = mem.New[address.Lookup](); o.lookup == nil {
		return int64(status.NoMemory)
	}
	o.lookup.Ask(name, o.purpose.style())
	id, code := c.submitJob(sys.C.LookUp, mem.Address(o.lookup), 0)
	if code != status.OK {
		return int64(code)
	}
	t, home := c.lockTask(id)
	o.job = id
	if t.state&done == 0 {
		c.watch(t, home, &o.watcher)
		return pending
	}
	c.release(&home.lock)
	return o.useAnswer(o.endJob())
}

// LookUp is the body of a lookup's job.
func (c *Carrier) LookUp(lookup *address.Lookup) *Fiber {
	if code := c.Current.interruption(); code != status.OK {
		return c.replyStatus(code)
	}
	return c.replyStatus(lookup.Resolve(mem.At[int32](c.Errno)))
}

func (o *opening) endJob() status.Code {
	c := o.watcher.home
	t, home := c.lockTask(o.job)
	t.Close()
	c.release(&home.lock)
	code := t.outcome()
	if code == status.OK {
		code = status.Code(t.word)
	}
	c.recycle(t)
	o.job = 0
	return code
}

func (o *opening) woken(*Carrier, *Waiter) {
	if code := o.endJob(); o.abandoned {
		o.free()
	} else {
		o.report(o.useAnswer(code))
	}
}

func (o *opening) useAnswer(code status.Code) int64 {
	if code != status.OK {
		return int64(code)
	}
	if o.addresses = o.lookup.Found(); !o.lookup.HasHost() {
		o.useLocalAddresses(&o.addresses[0])
	} else if len(o.addresses) > 1 && o.purpose != toConnect && o.addresses[1].Family == unix.AF_INET {
		// Nothing will show which family the other party uses, and IPv4 is the likelier.
		if o.addresses[0].Family != unix.AF_INET {
			o.literal[0] = o.addresses[0]
			o.addresses[0] = o.addresses[1]
			o.addresses[1] = o.literal[0]
		}
	}
	return o.useAddresses()
}

// useAddresses passes over an address only if this machine has no such address or route.
func (o *opening) useAddresses() (result int64) {
	if o.purpose == toConnect {
		return o.beginDialling()
	}
	for i := range o.addresses {
		result = o.watcher.home.openAt(&o.addresses[i], o.purpose)
		if errno := unix.Errno(-result); errno != unix.EAFNOSUPPORT && errno != unix.EADDRNOTAVAIL && errno != unix.ENETUNREACH {
			break
		}
	}
	return result
}

func (c *Carrier) openAt(a *sys.Address, p purpose) int64 {
	fd := sys.NewSocket(a.Family, p.style())
	if fd < 0 {
		return int64(fd)
	}
	if code := c.attach(fd, a, p); code != status.OK {
		sys.Close(fd)
		return int64(code)
	}
	return c.own(fd, kindOf(a.Family, p.style()), p == toListen)
}

func (c *Carrier) attach(fd int32, a *sys.Address, p purpose) status.Code {
	if a.Family == unix.AF_INET6 {
		sys.SetOption(fd, unix.IPPROTO_IPV6, unix.IPV6_V6ONLY, 0)
	}
	switch {
	case p == toConnectDatagrams && a.Family == unix.AF_UNIX:
		// Without a name it could get no reply.
		address.SetUnnamed(&c.io.address)
		sys.Bind(fd, &c.io.address)
		fallthrough
	case p == toConnectDatagrams:
		return sys.Connect(fd, a)
	case p == toListen && a.Family != unix.AF_UNIX:
		sys.SetOption(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1)
		sendAtOnce(fd)
	}
	code := sys.Bind(fd, a)
	if code == status.OK && p == toListen {
		return sys.Listen(fd)
	}
	return code
}
