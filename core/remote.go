package core

// Tokens that any thread may complete.

import (
	"ferntask/internal/handle"
	"ferntask/internal/mem"
	"ferntask/internal/status"
	"ferntask/reactor"
)

// remotes is a hash table of a reactor's remote tokens that still wait. A waiter's count is its token.
type remotes struct {
	buckets []waitQueue // guarded by the reactor's lock
	count   int         // the owner's alone: tokens not yet released
	ignored int         // of those, how many a replay's clock may jump past
}

func (s *remotes) bucket(token int) *waitQueue { return &s.buckets[token&(len(s.buckets)-1)] }

func (c *Carrier) RegisterRemote(id handle.ID) *Fiber {
	r := c.reactor(id)
	if r == nil || r.remotes.count == len(r.remotes.buckets) && !c.growRemotes(r) {
		return c.reply(0)
	}
	t := c.newTokenWait(r)
	if t == nil {
		return c.reply(0)
	}
	token := t.source.Token()
	t.remote, t.waiter.count, t.waiter.queued = r, int(token), true
	r.remotes.count++
	c.acquire(&r.lock)
	r.remotes.bucket(int(token)).add(&t.waiter.Waiter, &r.lock)
	c.release(&r.lock)
	return c.reply(int64(token))
}

func (c *Carrier) growRemotes(r *ownedReactor) bool {
	old := r.remotes.buckets
	buckets := mem.Make[waitQueue](max(2*len(old), 8))
	if buckets == nil {
		return false
	}
	c.acquire(&r.lock)
	r.remotes.buckets = buckets
	for i := range old {
		for w := old[i].head; w != nil; w = old[i].head {
			old[i].remove(w)
			r.remotes.bucket(w.count).add(w, &r.lock)
		}
	}
	c.release(&r.lock)
	mem.FreeSlice(old)
	return true
}

func (s *remotes) find(token int) *Waiter {
	if len(s.buckets) == 0 {
		return nil
	}
	q := s.bucket(token)
	for w := q.head; w != nil; w = q.behind(w) {
		if w.count == token {
			return w
		}
	}
	return nil
}

func (c *Carrier) CompleteRemote(id handle.ID, token reactor.Token, value int64) *Fiber {
	r := reactors.Find(id)
	if r == nil || !c.enter(&r.object, id) {
		return c.replyStatus(id.Failure())
	}
	code := status.BadHandle
	if w := r.remotes.find(int(token)); w != nil {
		c.complete(w, value)
		code = status.OK
	}
	c.release(&r.lock)
	return c.replyStatus(code)
}
