package core

// When a replay's clock moves. It jumps only while nothing real is in flight: otherwise the thread
// sleeps as usual, and the clock keeps pace with the real one.
//
// A blocking call is held back until nothing else can run. Then the thread waits for it alone, so it
// ends at the same point of every replay, and takes no time. One that outlasts the thread's patience
// may be waiting for a task, and is in flight from then on.

import (
	"ferntask/internal/atomics"
	"ferntask/internal/handle"
	"ferntask/internal/mem"
	"ferntask/internal/sys"
)

// In real nanoseconds.
const (
	jobPatience               = 1_000_000_000
	firstJobLook, lastJobLook = 20_000, 1_000_000
)

type replayedJob struct {
	id      handle.ID
	overdue bool // or else it is held
}

// passTime returns once there is work, or only a sleep can bring any.
//
//go:noinline
func (c *Carrier) passTime() {
	for c.lookOutside(); !c.hasWork() && !c.finishedServing(); c.lookOutside() {
		if c.runHeldJob() {
			continue
		}
		alarm := c.loop.Alarm()
		if alarm == forever || c.hasWorkInFlight() {
			return
		}
		// What has just ceased to be in flight has left its news.
		if c.lookOutside(); !c.hasWork() {
			c.replay.turns = 0
			c.loop.Advance(alarm)
		}
	}
}

// countTurn may wait, for up to a lap's time or a job's.
func (c *Carrier) countTurn() {
	if c.replay.turns++; c.replay.turns < turnsPerLap {
		return
	}
	c.replay.turns = 0
	for c.runHeldJob() {
	}
	if c.loop.Alarm() != forever || c.Current.deadline != forever {
		if c.hasWorkInFlight() {
			c.pause(lapTime)
		}
	}
	c.lookOutside()
	c.loop.Advance(c.loop.Now() + lapTime)
}

func (c *Carrier) lookOutside() {
	c.loop.Poll()
	c.readNews()
	// A cycle is broken at once, so that no timer overtakes that.
	if s := &c.inspection.suspects; s.first != nil {
		s.due = 0
		c.breakCycles(s.latest + suspicionAge)
	}
}

func (c *Carrier) hasWorkInFlight() bool {
	for r := c.stepping.reactors.First(); r != nil; r = r.place.Next() {
		if r.remotes.count != r.remotes.ignored {
			return true
		}
	}
	return c.hasOverdueJob() || c.loop.AwaitsDescriptor(c.replay.ignored) ||
		c.Host.reason == shuttingDown && c.live.Load() == 0
}

// holdJob opens a job that is to wait for runHeldJob. It gives 0 where the job has to go ahead: another
// event loop may never let the thread idle here.
func (c *Carrier) holdJob(t *Task) handle.ID {
	r := &c.replay
	if c.io.beacon.IsOpen() || !mem.Grow(&r.jobs, r.jobCount+1) {
		return 0
	}
	id := t.Open()
	r.jobs[r.jobCount] = replayedJob{id: id}
	r.jobCount++
	return id
}

// runHeldJob reports whether there was one.
func (c *Carrier) runHeldJob() bool {
	r := &c.replay
	patience := int64(jobPatience)
	if c.hasOverdueJob() {
		patience = 0
	}
	if r.jobCount == 0 {
		return false
	}
	first := int(c.dice.Below(uint32(r.jobCount)))
	for i := range r.jobCount {
		if job := &r.jobs[(first+i)%r.jobCount]; !job.overdue {
			c.releaseJob(job)
			until := sys.Now() + patience
			for look := int64(firstJobLook); c.isUnfinished(job.id) && sys.Now() < until; look = min(2*look, lastJobLook) {
				c.pause(look)
			}
			return true
		}
	}
	return false
}

func (c *Carrier) releaseJob(job *replayedJob) {
	job.overdue = true
	// A fork may have ended it.
	if c.isUnfinished(job.id) {
		c.acquire(&backlog.lock)
		c.queueJob(tasks.Find(job.id))
	}
}

func (c *Carrier) releaseAllJobs() {
	r := &c.replay
	for i := range r.jobs[:r.jobCount] {
		if !r.jobs[i].overdue {
			c.releaseJob(&r.jobs[i])
		}
	}
	mem.FreeSlice(r.jobs)
	r.jobs, r.jobCount = nil, 0
}

// hasOverdueJob also forgets those that have ended.
func (c *Carrier) hasOverdueJob() (has bool) {
	r, kept := &c.replay, 0
	for _, job := range r.jobs[:r.jobCount] {
		if !job.overdue || c.isUnfinished(job.id) {
			r.jobs[kept] = job
			kept, has = kept+1, has || job.overdue
		}
	}
	r.jobCount = kept
	return has
}

func (c *Carrier) isUnfinished(id handle.ID) bool {
	t, home := c.lockTask(id)
	if t == nil {
		return false
	}
	unfinished := t.state&done == 0
	c.release(&home.lock)
	return unfinished
}

var neverRoused atomics.Uint32

func (c *Carrier) pause(duration int64) {
	c.holder.Sleep()
	sys.SleepOn(&neverRoused, 0, duration)
	c.holder.Wake()
}
