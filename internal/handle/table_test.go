package handle

import (
	"maps"
	"math/rand/v2"
	"sync"
	"testing"

	"ferntask/internal/status"
)

type record struct {
	Slot
	owner int
}

// A user is one thread's view of a table.
type user struct {
	*Table[record]
	cache Cache[record]
}

func newUser() *user { return &user{Table: new(Table[record])} }

func (u *user) open() (*record, ID) {
	r, code := u.Get(&u.cache, Socket)
	if code != status.OK {
		panic(code)
	}
	return r, r.Open()
}

func (u *user) close(r *record) {
	r.Close()
	u.Put(&u.cache, r)
}

// trim also zeroes the chunks, as the kernel does in the direct build.
func (u *user) trim() {
	u.Flush(&u.cache)
	u.Trim()
	for number := 1; number <= u.mapped; number++ {
		if u.depots[number].trimmed {
			clear(u.chunk(number)[:])
		}
	}
}

func TestTableFollowsAMap(t *testing.T) {
	first := newUser()
	users, random := []*user{first, {Table: first.Table}}, rand.New(rand.NewPCG(1, 2))
	live, seen := map[ID]*record{}, map[ID]bool{}
	var ids []ID
	for _, target := range []int{10, 3000, 0, 1500, 700, 2500, 0, 5} {
		for len(ids) != target {
			if u := users[random.IntN(2)]; len(ids) == 0 || len(ids) < target == (random.IntN(5) > 0) {
				r, id := u.open()
				if seen[id] || int64(id) <= 0 || id.chunk() > 4 {
					t.Fatalf("id %#x is a repeat, or not positive, or not dense", id)
				}
				live[id], seen[id], ids = r, true, append(ids, id)
			} else {
				i := random.IntN(len(ids))
				u.close(live[ids[i]])
				delete(live, ids[i])
				ids[i], ids = ids[len(ids)-1], ids[:len(ids)-1]
			}
		}
		for _, u := range users {
			u.trim()
		}
		for id := range seen {
			if first.Find(id) != live[id] {
				t.Fatalf("id %#x finds %p, not %p", id, first.Find(id), live[id])
			}
		}
		if !maps.Equal(maps.Collect(first.Each), live) || first.Lent() != len(live) {
			t.Fatalf("the table lists or counts other records than the %d that are open", len(live))
		}
	}
}

func TestMadeUpIDsFindNothing(t *testing.T) {
	u := newUser()
	_, id := u.open()
	closed, _ := u.open()
	u.close(closed)
	madeUp := []ID{0, 1, placeStep, ^ID(0), Failed(status.NoMemory), closed.ID(), closed.ID() ^ placeStep}
	for bit := range 64 {
		madeUp = append(madeUp, id^1<<bit)
	}
	for _, other := range madeUp {
		if u.Find(other) != nil {
			t.Errorf("id %#x finds a record", other)
		}
	}
	if Failed(status.NoMemory).Failure() != status.NoMemory || Failed(status.Lowest-1).Failure() != status.BadHandle || id.Failure() != status.BadHandle {
		t.Error("only a failed id has a status of its own")
	}
}

func TestASlotRetiresWithItsLastGeneration(t *testing.T) {
	// Callers' fast paths ask CanKeep before they close the record, and their others afterwards.
	for _, asksFirst := range []bool{false, true} {
		u := newUser()
		worn, firstID := u.open()
		worn.id.Store(uint64(firstID) | generationMask - 3*generationStep)
		u.close(worn)
		stale, uses := []ID{firstID}, 0
		for range 3 * cacheSize {
			r, id := u.open()
			if Kind(id>>kindShift) != Socket || id&generationMask == 0 {
				t.Fatalf("id %#x has wrapped", id)
			}
			if stale = append(stale, id); r == worn {
				uses++
			}
			canKeep := u.cache.CanKeep(&r.Slot)
			if r.Close(); !asksFirst {
				canKeep = u.cache.CanKeep(&r.Slot)
			}
			if canKeep {
				u.cache.Keep(r)
			} else {
				u.Put(&u.cache, r)
			}
		}
		u.trim()
		for range chunkSize {
			if r, _ := u.open(); r == worn {
				uses++
			}
		}
		if uses != 3 || u.Lent() != chunkSize+u.cache.Count() {
			t.Errorf("the last 3 generations gave %d uses, and %d records are lent", uses, u.Lent())
		}
		for _, id := range append(stale, worn.ID(), worn.ID()^placeStep) {
			if u.Find(id) != nil {
				t.Errorf("stale id %#x finds a record", id)
			}
		}
	}
}

func TestATrimmedChunkResumesAtItsHighestGeneration(t *testing.T) {
	u := newUser()
	r, id := u.open()
	r.id.Store(uint64(id) | generationMask - generationStep)
	u.close(r)
	u.trim()
	if _, next := u.open(); next&generationMask != generationMask {
		t.Errorf("it resumed with id %#x", next)
	}
}

func TestAFullTableRefuses(t *testing.T) {
	u, empty := newUser(), new(depot)
	for u.mapped < chunkCount-1 {
		u.mapped++
		u.depots[u.mapped] = empty
	}
	if r, code := u.Get(&u.cache, Task); r != nil || code != status.Again {
		t.Errorf("got %p and %d", r, code)
	}
}

func TestThreadsNeverShareARecord(t *testing.T) {
	table := new(Table[record])
	var all sync.WaitGroup
	for owner := range 4 {
		all.Go(func() {
			u := &user{Table: table}
			for range 5 {
				var held [3 * cacheSize]*record
				for i := range held {
					held[i], _ = u.open()
					held[i].owner = owner
				}
				for _, r := range held {
					if r.owner != owner {
						t.Error("another thread has the record")
					}
					u.close(r)
				}
				u.Flush(&u.cache)
				u.Trim()
			}
		})
	}
	if all.Wait(); table.Lent() != 0 {
		t.Errorf("%d records are still lent", table.Lent())
	}
}

func TestACacheWidensOnlyAsFarAsItsThreadHasDrawn(t *testing.T) {
	for _, count := range []int{100, 3000, 3 * widestCacheSize} {
		spawner := newUser()
		for _, closer := range []*user{{Table: spawner.Table}, spawner} {
			records := make([]*record, count)
			for i := range records {
				records[i], _ = spawner.open()
			}
			for _, r := range records {
				closer.cache.Widen()
				closer.close(r)
			}
			least, most := min(count, widestCacheSize-batchSize), widestCacheSize
			if closer != spawner {
				least, most = 0, cacheSize
			}
			if held := closer.cache.Count(); held < least || held > most {
				t.Errorf("of %d records it holds %d, not %d to %d", count, held, least, most)
			}
			closer.Flush(&closer.cache)
		}
		if spawner.Lent() != 0 || spawner.cache.IsWide() {
			t.Errorf("after a flush, %d records are lent", spawner.Lent())
		}
	}
}
