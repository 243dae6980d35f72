//go:build !explore

package core

import (
	"math"
	"testing"

	"ferntask/internal/handle"
)

// nearWrap sets the counters of an empty carrier a little short of their ends.
func (a *actor) nearWrap() {
	c, near := a.c, math.MaxUint32-uint32(chance(3))
	c.acquire(&c.lock)
	c.fresh.backlog.Store(near)
	c.bound.backlog.Store(near)
	c.release(&c.lock)
	c.pace.ticks, c.pace.lastAdmission, c.pace.peerCursor = near, near, near
	// The count of live tasks is a difference of these.
	shift := -c.spawned.Load() - 2
	c.spawned.Add(int64(shift))
	c.ended.Add(int64(shift))
}

func TestSerialsWrapAndTasksStillStartInOrder(t *testing.T) {
	scenario(t, []int{0}, func(a *actor) {
		a.nearWrap()
		serialBlocks.Store(math.MaxUint32/serialBlock + 1)
		a.c.serial, a.c.serialLimit = math.MaxUint32-4, 0
		var ids []handle.ID
		started := 0
		for i := range 10 {
			ids = append(ids, a.spawnWith(SpawnOptions{Flags: uint64(chance(2)) * Stay}, func(a *actor) {
				a.expect("the place in the order", started, i)
				a.expect("the serial", a.fiber.task.serial, uint32(i-4))
				started++
			}))
		}
		a.ok(a.c.WaitDone(ids[9]))
		a.await(ids...)
	})
}

func TestTicksWrapAndAnUnawaitedTaskStillStarts(t *testing.T) {
	scenario(t, []int{0}, func(a *actor) {
		a.nearWrap()
		for range 3 {
			started := false
			id := a.spawn(func(*actor) { started = true })
			for turns := 0; !started; turns++ {
				a.expect("whether it is starved", turns > turnsPerTick*(maxTicksPerAdmission+2), false)
				a.await(a.spawn(func(*actor) {}))
			}
			a.await(id)
		}
	})
}

func TestBacklogWrapsAndTasksAreStillStolen(t *testing.T) {
	scenario(t, []int{2}, func(a *actor) {
		a.nearWrap()
		for range 4 {
			a.spawnAndBlock(func(*actor) {})
			id := a.spawn(func(*actor) {})
			a.ok(a.c.WaitDone(id))
			a.await(id)
		}
	})
}
