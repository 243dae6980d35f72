package core

import (
	"ferntask/internal/handle"
	"ferntask/internal/mem"
	"ferntask/internal/status"
)

type localKey struct {
	object
	drop uintptr
}

// A localValue carries its own drop, as its key may be freed first.
type localValue struct {
	key         handle.ID
	value, drop uintptr
}

func (c *Carrier) NewLocal(drop uintptr) *Fiber {
	key, code := localKeys.Get(&c.caches.localKeys, handle.Local)
	if key == nil {
		return c.fail(code)
	}
	key.drop = drop
	return c.open(&key.object)
}

func (c *Carrier) FreeLocal(id handle.ID) *Fiber {
	key := localKeys.Find(id)
	if key == nil || !c.enter(&key.object, id) {
		return c.fail(id.Failure())
	}
	key.Close()
	c.release(&key.lock)
	localKeys.Put(&c.caches.localKeys, key)
	return c.fail(status.OK)
}

// localFor searches a fiber's values: a task sets few, however many keys there are.
func (f *Fiber) localFor(id handle.ID) *localValue {
	for i := range f.locals {
		if f.locals[i].key == id {
			return &f.locals[i]
		}
	}
	return nil
}

func (c *Carrier) GetLocal(id handle.ID) *Fiber {
	if v := c.Current.localFor(id); v != nil && localKeys.Find(id) != nil {
		return c.reply(int64(v.value))
	}
	return c.reply(0)
}

func (c *Carrier) SetLocal(id handle.ID, value uintptr) *Fiber {
	f := c.Current
	key := localKeys.Find(id)
	if key == nil {
		return c.fail(id.Failure())
	}
	if v := f.localFor(id); v != nil {
		v.value = value
		return c.fail(status.OK)
	}
	if !c.enter(&key.object, id) {
		return c.fail(status.BadHandle)
	}
	drop := key.drop
	c.release(&key.lock)
	if len(f.locals) == cap(f.locals) && !f.makeRoomForLocal() {
		return c.fail(status.NoMemory)
	}
	n := len(f.locals)
	f.locals, f.special = f.locals[:n+1], true
	f.locals[n] = localValue{id, value, drop}
	return c.fail(status.OK)
}

// makeRoomForLocal also forgets the values that are as good as unset, or freed keys would pile up.
func (f *Fiber) makeRoomForLocal() bool {
	kept := 0
	for _, v := range f.locals {
		if v.value != 0 && (v.drop != 0 || localKeys.Find(v.key) != nil) {
			f.locals[kept] = v
			kept++
		}
	}
	f.locals = f.locals[:kept]
	larger := mem.Make[localValue](max(2*kept, 4))
	if larger == nil {
		return false
	}
	copy(larger, f.locals)
	mem.FreeSlice(f.locals)
	f.locals = larger[:kept]
	return true
}

// takeLocal unsets values, newest first, up to one that has a drop to call. It gives 0 when none is left.
func (f *Fiber) takeLocal() (drop, value uintptr) {
	for n := len(f.locals); n > 0; n-- {
		v := f.locals[n-1]
		if f.locals = f.locals[:n-1]; v.drop != 0 && v.value != 0 {
			return v.drop, v.value
		}
	}
	return 0, 0
}
