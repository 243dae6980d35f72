package core

import (
	"ferntask/internal/atomics"
	"ferntask/internal/handle"
	"ferntask/internal/mem"
	"ferntask/internal/sanitizer"
	"ferntask/internal/status"
	"ferntask/stacks"
)

// SpawnOptions is fern_spawn_options.
type SpawnOptions struct {
	Size       uintptr
	Name       *byte
	StackSize  uintptr
	Flags      uint64
	ArgSize    uintptr
	DropArg    uintptr
	DropResult uintptr
	Scope      handle.ID
}

const (
	Stay        = 1
	ResultInArg = 2
	MaxItemSize = 1 << 30

	// Carriers take task numbers in blocks, so that they share no counter.
	serialBlock = 1024
)

var serialBlocks atomics.Uint32

func (c *Carrier) Spawn(fn, arg uintptr) *Fiber {
	if c.entersToSpawn(fn) {
		return c.reply(int64(c.spawnAtOnce(fn, arg)))
	}
	return c.spawn(fn, arg, nil)
}

func (c *Carrier) SpawnWith(fn, arg uintptr, o *SpawnOptions) *Fiber {
	if c.entersToSpawn(fn) && o.copiesPlainly(arg) {
		if o.Scope == 0 {
			return c.reply(int64(c.spawnCopyingAtOnce(fn, arg, o.ArgSize)))
		}
		if s := scopes.At(o.Scope); c.hasPlaceIn(s, o.Scope) {
			return c.reply(int64(c.joinAtOnce(c.takeCopying(fn, arg, o.ArgSize, queued|laden|scoped), s)))
		}
	}
	return c.spawn(fn, arg, o)
}

// copiesPlainly reports options that ask for an inline copy of the argument, and at most a scope besides.
func (o *SpawnOptions) copiesPlainly(arg uintptr) bool {
	return o != nil && arg != 0 && o.Size == uintptr(mem.SizeOf[SpawnOptions]()) &&
		(o.ArgSize-1)/inlineArgSize|mem.Address(o.Name)|o.StackSize|uintptr(o.Flags)|o.DropArg|o.DropResult == 0
}

// entersToSpawn reports that the carrier's lock is biased, a record is at hand, and the pool need not be told.
func (c *Carrier) entersToSpawn(fn uintptr) bool {
	// A shutdown changes the pool's state and then takes this lock, so the state is read inside it.
	return c.lock.TryBiased(&c.holder) && pool.state.Peek() == poolRunning && c.offered.Peek() != 0 &&
		fn != 0 && c.serial != c.serialLimit && c.caches.tasks.Holds()
}

func (c *Carrier) spawnAtOnce(fn, arg uintptr) handle.ID {
	t := c.caches.tasks.Take()
	c.fill(t, fn, arg, queued)
	id := c.openFresh(t)
	c.holder.ReleaseBiased()
	return id
}

func (c *Carrier) spawnCopyingAtOnce(fn, arg, size uintptr) handle.ID {
	id := c.openFresh(c.takeCopying(fn, arg, size, queued))
	c.holder.ReleaseBiased()
	return id
}

func (c *Carrier) takeCopying(fn, arg, size uintptr, state taskState) *Task {
	t := c.caches.tasks.Take()
	c.fill(t, fn, mem.Address(&t.copied), state)
	mem.CopySmall(&t.copied[0], mem.At[byte](arg), int(size))
	return t
}

func (c *Carrier) openFresh(t *Task) handle.ID {
	c.fresh.link(t)
	c.spawned.Publish(c.spawned.Peek() + 1)
	return t.Open()
}

//go:noinline
func (c *Carrier) spawn(fn, arg uintptr, o *SpawnOptions) *Fiber {
	c.holder.ReleaseBiased()
	if o != nil {
		if code := o.check(arg); code != status.OK {
			return c.replyStatus(code)
		}
	}
	t, code := c.newTask(fn, arg, o != nil && o.Flags&Stay != 0)
	if t == nil {
		return c.replyStatus(code)
	}
	if o != nil && !c.applyOptions(t, o) {
		c.recycle(t)
		return c.replyStatus(status.NoMemory)
	}
	if o != nil && o.Scope != 0 {
		return c.spawnInScope(t, o.Scope)
	}
	id := t.Open()
	c.publish(t)
	return c.reply(int64(id))
}

func (o *SpawnOptions) check(arg uintptr) status.Code {
	known := uintptr(mem.SizeOf[SpawnOptions]())
	switch {
	case o.Size < known || o.Flags&^(Stay|ResultInArg) != 0 || o.ArgSize != 0 && arg == 0,
		o.Flags&ResultInArg != 0 && o.ArgSize < 8:
		return status.Invalid
	case o.StackSize > stacks.MaxSize || o.ArgSize > MaxItemSize || o.Size > 4096:
		return status.TooBig
	}
	// A later header's fields are welcome, as long as they ask for nothing.
	for i := known; i < o.Size; i++ {
		if *mem.At[byte](mem.Address(o) + i) != 0 {
			return status.TooBig
		}
	}
	return status.OK
}

// newTask gives a record that is filled in but not yet open.
func (c *Carrier) newTask(fn, arg uintptr, staying bool) (*Task, status.Code) {
	if fn == 0 {
		return nil, status.Invalid
	}
	if !staying && !c.replays() {
		if code := c.ensurePool(); code != status.OK {
			return nil, code
		}
	}
	return c.allocateTask(fn, arg)
}

func (c *Carrier) fill(t *Task, fn, arg uintptr, state taskState) {
	c.serial++
	t.fn, t.word, t.serial, t.code, t.state = fn, int64(arg), c.serial, 0, state
	t.home.Publish(c)
}

func (c *Carrier) allocateTask(fn, arg uintptr) (*Task, status.Code) {
	t, code := tasks.Get(&c.caches.tasks, handle.Task)
	if t == nil {
		return nil, code
	}
	if c.serial == c.serialLimit {
		c.serialLimit = serialBlocks.Add(1) * serialBlock
		c.serial = c.serialLimit - serialBlock
	}
	c.fill(t, fn, arg, 0)
	sanitizer.Release(t)
	if pool.state.Load() > poolRunning {
		t.state = cancelled
	}
	if c.replays() {
		t.state |= stays
	}
	if tracing {
		c.traceSpawn(t)
	}
	return t, status.OK
}

// applyOptions reports whether there was memory.
func (c *Carrier) applyOptions(t *Task, o *SpawnOptions) bool {
	if o.Flags&Stay != 0 {
		t.state |= stays
	}
	if o.Name != nil || o.StackSize|o.DropArg|o.DropResult != 0 || o.ArgSize > inlineArgSize || o.Flags&ResultInArg != 0 {
		if !c.applyRareOptions(t, o) {
			return false
		}
	}
	if o.ArgSize != 0 {
		to := &t.copied[0]
		if o.ArgSize > inlineArgSize {
			to = t.extra.copied
		}
		mem.Copy(to, mem.At[byte](uintptr(t.word)), int(o.ArgSize))
		t.word = int64(mem.Address(to))
	}
	return true
}

func (c *Carrier) applyRareOptions(t *Task, o *SpawnOptions) bool {
	e := c.addExtra(t)
	if e == nil {
		return false
	}
	e.dropArg, e.dropResult = o.DropArg, o.DropResult
	if o.Flags&ResultInArg != 0 {
		e.resultSize = int(o.ArgSize)
	}
	if o.StackSize != 0 {
		e.class = stacks.ClassOf(o.StackSize)
	}
	if o.Name != nil && !e.setName(mem.CText(o.Name)) {
		return false
	}
	if o.ArgSize > inlineArgSize {
		copied := mem.Make[byte](int(o.ArgSize))
		if copied == nil {
			return false
		}
		e.copied = &copied[0]
	}
	return true
}

func (c *Carrier) addExtra(t *Task) *extra {
	e := c.spares.extras.Get()
	if e != nil {
		*e = extra{class: stacks.DefaultClass}
		t.extra = e
		t.state |= laden
	}
	return e
}

// publish queues an open task on its spawner's carrier.
func (c *Carrier) publish(t *Task) {
	c.spawned.Publish(c.spawned.Peek() + 1)
	c.acquire(&c.lock)
	unoffered := c.enqueue(t)
	c.lock.Release(&c.holder)
	if unoffered {
		c.tellPool(c)
	}
}

// tellPool also starts it again if a shutdown has stopped it since the spawn began. Should that
// fail, the task runs when its thread waits.
func (c *Carrier) tellPool(holder *Carrier) {
	c.offer(holder)
	c.ensurePool()
}

// enqueue reports whether the pool has yet to be told, under the carrier's lock.
func (c *Carrier) enqueue(t *Task) bool {
	if t.state&stays != 0 {
		c.bound.push(t)
		return false
	}
	c.fresh.push(t)
	return c.offered.Load() == 0 || pool.state.Load() == poolOff
}
