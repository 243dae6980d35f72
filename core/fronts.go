//go:build direct && amd64

package core

// A front is the commonest case of an op, which C jumps to as if it were a C function. It runs on
// the caller's stack, with no register saved, and ends by returning or by calling its Gate.
//
// That holds only for code that makes no other call, cannot panic, and needs few registers: four of its
// own while it may yet call its Gate, and nine after that. The checker admits each front whose machine
// code shows it; any other is never entered.
// A front has no logic of its own: it shares its test and its AtOnce function with its op.

import (
	"ferntask/internal/handle"
	"ferntask/internal/mem"
	"ferntask/internal/status"
)

// Kept is the caller's RBX, which Go would otherwise use. Passing it through holds it in place.
type Kept uintptr

// A Gate runs an op. Its arguments are in the order that puts the first two where C has them.
type Gate func(c *Carrier, k Kept, third, first, second uintptr) (int64, Kept)

var Gates struct {
	Spawn, SpawnWith, SpawnInScope, Send, Receive, Lock, Unlock, Acquire, Release, PopDeadline, Register Gate

	// Switch leaves a parked caller for the fiber given, or for nil searches for one.
	Switch func(c *Carrier, k Kept, next uintptr) (int64, Kept)
}

const succeeded = int64(status.OK)

// mayProceed reports that a call that need not wait has nothing else to see to.
func (c *Carrier) mayProceed() bool { return c.budget > 0 && c.Current.unhindered() }

//go:nosplit
func (c *Carrier) SpawnFront(k Kept, _, fn, arg uintptr) (int64, Kept) {
	if c.entersToSpawn(fn) {
		return int64(c.spawnAtOnce(fn, arg)), k
	}
	c.holder.ReleaseBiased()
	return Gates.Spawn(c, k, 0, fn, arg)
}

//go:nosplit
func (c *Carrier) SpawnWithFront(k Kept, o *SpawnOptions, fn, arg uintptr) (int64, Kept) {
	if c.entersToSpawn(fn) && o.copiesPlainly(arg) && o.Scope == 0 {
		return int64(c.spawnCopyingAtOnce(fn, arg, o.ArgSize)), k
	}
	c.holder.ReleaseBiased()
	return Gates.SpawnWith(c, k, mem.Address(o), fn, arg)
}

//go:nosplit
func (c *Carrier) SpawnInScopeFront(k Kept, arg uintptr, id handle.ID, fn uintptr) (int64, Kept) {
	if s := scopes.At(id); c.entersToSpawn(fn) && c.hasPlaceIn(s, id) {
		c.spawnInScopeAtOnce(s, fn, arg)
		return succeeded, k
	}
	c.holder.ReleaseBiased()
	return Gates.SpawnInScope(c, k, arg, uintptr(id), fn)
}

//go:nosplit
func (c *Carrier) SendFront(k Kept, _ uintptr, id handle.ID, item *byte) (int64, Kept) {
	if ch := channels.At(id); c.entersPlain(ch, id, item) && c.mayProceed() {
		if ch.buffersAtOnce() {
			c.budget--
			c.pushAtOnce(ch, item)
			return succeeded, k
		}
		if c.leadsWithNeighbour(&ch.receivers) && ch.receivers.head.fiber.unhindered() {
			c.budget--
			c.handOverAtOnce(ch, item)
			return succeeded, k
		}
	}
	c.holder.ReleaseBiased()
	return Gates.Send(c, k, 0, uintptr(id), mem.Address(item))
}

//go:nosplit
func (c *Carrier) ReceiveFront(k Kept, _ uintptr, id handle.ID, item *byte) (int64, Kept) {
	if ch := channels.At(id); c.entersPlain(ch, id, item) && c.mayProceed() && ch.senders.empty() {
		if ch.length > 0 {
			c.budget--
			c.popAtOnce(ch, item)
			return succeeded, k
		}
		c.linkAtOnce(ch, &ch.receivers, item)
		c.Current.markParked(receiving, leaveQueue)
		return Gates.Switch(c, k, mem.Address(c.nextAtOnce()))
	}
	c.holder.ReleaseBiased()
	return Gates.Receive(c, k, 0, uintptr(id), mem.Address(item))
}

//go:nosplit
func (c *Carrier) LockFront(k Kept, _ uintptr, id handle.ID) (int64, Kept) {
	if m := mutexes.At(id); c.entersFreeMutex(m, id) && c.mayProceed() {
		c.budget--
		c.lockAtOnce(m)
		return succeeded, k
	}
	c.holder.ReleaseBiased()
	return Gates.Lock(c, k, 0, uintptr(id), 0)
}

//go:nosplit
func (c *Carrier) UnlockFront(k Kept, _ uintptr, id handle.ID) (int64, Kept) {
	if m := mutexes.At(id); c.entersOwnMutex(m, id) {
		c.unlockAtOnce(m)
		return succeeded, k
	}
	c.holder.ReleaseBiased()
	return Gates.Unlock(c, k, 0, uintptr(id), 0)
}

//go:nosplit
func (c *Carrier) AcquireFront(k Kept, _ uintptr, id handle.ID) (int64, Kept) {
	if s := semaphores.At(id); c.entersToAcquire(s, id) && c.mayProceed() {
		c.budget--
		c.addPermitsAtOnce(s, -1)
		return succeeded, k
	}
	c.holder.ReleaseBiased()
	return Gates.Acquire(c, k, 0, uintptr(id), 0)
}

//go:nosplit
func (c *Carrier) ReleaseFront(k Kept, _ uintptr, id handle.ID) (int64, Kept) {
	if s := semaphores.At(id); c.entersToRelease(s, id) {
		c.addPermitsAtOnce(s, 1)
		return succeeded, k
	}
	c.holder.ReleaseBiased()
	return Gates.Release(c, k, 0, uintptr(id), 0)
}

//go:nosplit
func (c *Carrier) PopDeadlineFront(k Kept) (int64, Kept) {
	if f := c.Current; f.isInside(deadlineFrame) && c.spares.frames.HasRoom() {
		c.spares.frames.Keep(f.leaveFrame())
		return succeeded, k
	}
	return Gates.PopDeadline(c, k, 0, 0, 0)
}

//go:nosplit
func (c *Carrier) RegisterFront(k Kept, _ uintptr, id handle.ID, value int64) (int64, Kept) {
	if r := reactors.At(id); c.owns(r, id) && r.CanEnqueue() {
		return int64(r.Enqueue(value)), k
	}
	return Gates.Register(c, k, 0, uintptr(id), uintptr(value))
}
