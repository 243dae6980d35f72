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
	// A fiber's values are in order of setting, and are also a hash table with a bucket for each place.
	// A link is a place plus one.
	bucket, next uint32
}

func (c *Carrier) NewLocal(drop uintptr) *Fiber {
	key, code := localKeys.Get(&c.caches.localKeys, handle.Local)
	if key == nil {
		return c.replyStatus(code)
	}
	key.drop = drop
	return c.open(&key.object)
}

func (c *Carrier) FreeLocal(id handle.ID) *Fiber {
	key := localKeys.Find(id)
	if key == nil || !c.enter(&key.object, id) {
		return c.replyStatus(id.Failure())
	}
	key.Close()
	c.release(&key.lock)
	localKeys.Put(&c.caches.localKeys, key)
	return c.succeed()
}

func (f *Fiber) bucketOf(id handle.ID) *uint32 {
	const goldenRatio = 0x9e3779b97f4a7c15
	places := f.locals[:cap(f.locals)]
	return &places[uint64(id)*goldenRatio>>32*uint64(len(places))>>32].bucket
}

func (f *Fiber) localFor(id handle.ID) *localValue {
	if len(f.locals) == 0 {
		return nil
	}
	for link := *f.bucketOf(id); link != 0; link = f.locals[link-1].next {
		if v := &f.locals[link-1]; v.key == id {
			return v
		}
	}
	return nil
}

// addLocal needs room.
func (f *Fiber) addLocal(id handle.ID, value, drop uintptr) {
	n, bucket := len(f.locals), f.bucketOf(id)
	f.locals = f.locals[:n+1]
	v := &f.locals[n]
	v.key, v.value, v.drop, v.next = id, value, drop, *bucket
	*bucket = uint32(n + 1)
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
		return c.replyStatus(id.Failure())
	}
	if v := f.localFor(id); v != nil {
		v.value = value
		return c.succeed()
	}
	if !c.enter(&key.object, id) {
		return c.replyStatus(status.BadHandle)
	}
	drop := key.drop
	c.release(&key.lock)
	if len(f.locals) == cap(f.locals) && !f.makeRoomForLocal() {
		return c.replyStatus(status.NoMemory)
	}
	f.addLocal(id, value, drop)
	f.special = true
	return c.succeed()
}

// makeRoomForLocal also forgets the values that are as good as unset, or freed keys would pile up.
func (f *Fiber) makeRoomForLocal() bool {
	old, kept := f.locals, 0
	for i := range old {
		if v := &old[i]; v.drop == 0 && localKeys.Find(v.key) == nil {
			v.value = 0
		} else if v.value != 0 {
			kept++
		}
	}
	larger := mem.Make[localValue](max(2*kept, 4))
	if larger == nil {
		return false
	}
	f.locals = larger[:0]
	for _, v := range old {
		if v.value != 0 {
			f.addLocal(v.key, v.value, v.drop)
		}
	}
	mem.FreeSlice(old)
	return true
}

// takeLocal unsets values, newest first, up to one that has a drop to call. It gives 0 when none is left.
func (f *Fiber) takeLocal() (drop, value uintptr) {
	for n := len(f.locals); n > 0; n-- {
		v := f.locals[n-1]
		*f.bucketOf(v.key) = v.next
		if f.locals = f.locals[:n-1]; v.drop != 0 && v.value != 0 {
			return v.drop, v.value
		}
	}
	return 0, 0
}
