package core

// A blocking call is a task, a job, that runs on a helper: a carrier that takes one at a time.
//
// Helpers are summoned one at a time, or a burst of short jobs would wake a thread for each. While a
// job is queued, one is on its way, unless no more can be had. It summons the next before it runs its job.

import (
	"ferntask/internal/atomics"
	"ferntask/internal/handle"
	"ferntask/internal/status"
	"ferntask/internal/sys"
	"ferntask/stacks"
)

const (
	maxHelpers     = 512
	helperPatience = 2_000_000_000
	jobStackSize   = 8 << 20 // what a thread would have had
)

// backlog has no thread. It is home to the jobs that no helper has taken, and its lock guards helpers.
var backlog Carrier

var helpers struct {
	count       atomics.Uint32 // read without the lock
	idle        *Carrier       // most recently busy first, so that the rest time out
	summoning   bool           // one has been woken or started, and has yet to look at the backlog
	lastRetired uintptr        // a thread for the next one that retires, or a shutdown, to join
}

func (c *Carrier) SpawnBlocking(fn, arg uintptr) *Fiber {
	id, code := c.submitJob(fn, arg, 0)
	if code != status.OK {
		return c.replyStatus(code)
	}
	return c.reply(int64(id))
}

func (c *Carrier) Blocking(fn, arg uintptr, out *int64) *Fiber {
	f := c.Current
	if code := f.interruption(); code != status.OK {
		return c.refuse(f, code)
	}
	id, code := c.submitJob(fn, arg, joined)
	if code != status.OK {
		return c.refuse(f, code)
	}
	t, home := c.lockTask(id)
	f.out, f.waiter.task = out, t
	if t.state&done == 0 {
		return c.awaitRunning(f, t, home, blocking, withdrawJob)
	}
	c.release(&home.lock)
	collectAwaited(c, f)
	return c.proceed(f, f.Result)
}

func withdrawJob(c *Carrier, f *Fiber, code status.Code) {
	id := f.waiter.task.ID()
	if !c.failQueuedJob(id, code) {
		c.cancelTask(id)
	}
}

func (c *Carrier) failQueuedJob(id handle.ID, code status.Code) bool {
	t, home := c.lockTask(id)
	if t == nil {
		return false
	}
	waiting := home == &backlog && t.state&queued != 0
	if waiting {
		backlog.bound.remove(t)
	}
	c.release(&home.lock)
	if waiting {
		c.abort(t, code)
	}
	return waiting
}

// submitJob fails only if it has made no task. One that no thread can run ends with that status.
func (c *Carrier) submitJob(fn, arg uintptr, state taskState) (handle.ID, status.Code) {
	if fn == 0 {
		return 0, status.Invalid
	}
	t, code := c.allocateTask(fn, arg)
	if t == nil {
		return 0, code
	}
	e := c.addExtra(t)
	if e == nil {
		c.recycle(t)
		return 0, status.NoMemory
	}
	e.class = stacks.ClassOf(jobStackSize)
	t.state |= state | stays
	t.home.Publish(&backlog)
	c.spawned.Publish(c.spawned.Peek() + 1)
	if c.replays() {
		if id := c.holdJob(t); id != 0 {
			return id, status.OK
		}
	}
	c.acquire(&backlog.lock)
	id := t.Open()
	c.queueJob(t)
	return id, status.OK
}

// queueJob is entered with the backlog's lock, and releases it.
func (c *Carrier) queueJob(t *Task) {
	backlog.bound.push(t)
	grow := c.summonHelper()
	c.release(&backlog.lock)
	if grow {
		c.addHelper()
	}
}

// summonHelper runs under the backlog's lock, and reports that the caller must addHelper after it.
func (c *Carrier) summonHelper() (grow bool) {
	switch idle := helpers.idle; {
	case helpers.summoning:
	case idle != nil:
		helpers.summoning, helpers.idle = true, idle.nextIdle
		idle.listedIdle, idle.summoned = false, true
		idle.mail.Store(1)
		c.kickLater(idle)
	case helpers.count.Load() < maxHelpers:
		helpers.summoning = true
		helpers.count.Add(1)
		return true
	}
	return false
}

func (c *Carrier) addHelper() {
	_, _, code := c.newThread(helper)
	if code == status.OK {
		return
	}
	c.acquire(&backlog.lock)
	helpers.count.Add(-1)
	helpers.summoning = false
	// One may have gone idle meanwhile, and been left so because this one was coming.
	if helpers.idle != nil && backlog.bound.head != nil {
		c.summonHelper()
	}
	// Any helper gets to every job in the end. With none, they must fail.
	for helpers.count.Load() == 0 && backlog.bound.head != nil {
		id := backlog.bound.head.ID()
		c.release(&backlog.lock)
		c.failQueuedJob(id, code)
		c.acquire(&backlog.lock)
	}
	c.release(&backlog.lock)
}

// seekJob reports whether a helper with nothing to run has found a job, or has retired.
func (c *Carrier) seekJob() bool {
	now := sys.Now()
	c.acquire(&backlog.lock)
	if c.summoned {
		c.summoned, helpers.summoning = false, false
	}
	t := backlog.bound.head
	retire := t == nil && (c.pace.retireAt != 0 && now >= c.pace.retireAt || pool.state.Load() == poolStopping)
	if t == nil && !retire {
		if !c.listedIdle {
			c.nextIdle, helpers.idle, c.listedIdle = helpers.idle, c, true
			c.pace.retireAt = now + helperPatience
		}
		c.release(&backlog.lock)
		return false
	}
	c.unlistIdle()
	if !retire {
		grow := t.next != nil && c.summonHelper()
		c.takeOver(t, &backlog)
		c.bound.push(t)
		c.release(&c.lock)
		if grow {
			c.addHelper()
		}
		return true
	}
	previous := helpers.lastRetired
	helpers.lastRetired = c.thread
	helpers.count.Add(-1)
	c.release(&backlog.lock)
	joinThread(previous)
	c.resume(&c.Host, 0)
	return true
}

func (c *Carrier) unlistIdle() {
	c.pace.retireAt = 0
	for link := &helpers.idle; c.listedIdle; link = &(*link).nextIdle {
		if *link == c {
			*link, c.listedIdle = c.nextIdle, false
			return
		}
	}
}

func (c *Carrier) retireAt() int64 {
	if c.pace.retireAt == 0 {
		return forever
	}
	return c.pace.retireAt
}

// dismissHelpers has the idle ones look at the pool's state, and gives a thread to join once all are gone.
func (c *Carrier) dismissHelpers() (lastThread uintptr, gone bool) {
	c.acquire(&backlog.lock)
	for idle := helpers.idle; idle != nil; idle = idle.nextIdle {
		idle.mail.Store(1)
		c.kickLater(idle)
	}
	if gone = helpers.count.Load() == 0; gone {
		lastThread, helpers.lastRetired = helpers.lastRetired, 0
	}
	c.release(&backlog.lock)
	return lastThread, gone
}
