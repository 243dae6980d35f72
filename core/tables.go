package core

import "ferntask/internal/handle"

// One table for each kind of handle. A new kind also goes in caches, flush and openHandles.
var (
	tasks      handle.Table[Task]
	channels   handle.Table[channel]
	scopes     handle.Table[scope]
	mutexes    handle.Table[mutex]
	semaphores handle.Table[semaphore]
	events     handle.Table[event]
	conditions handle.Table[condition]
	localKeys  handle.Table[localKey]
	sockets    handle.Table[socket]
	reactors   handle.Table[ownedReactor]
)

// caches are a carrier's closed records.
type caches struct {
	tasks      handle.Cache[Task]
	channels   handle.Cache[channel]
	scopes     handle.Cache[scope]
	mutexes    handle.Cache[mutex]
	semaphores handle.Cache[semaphore]
	events     handle.Cache[event]
	conditions handle.Cache[condition]
	localKeys  handle.Cache[localKey]
	sockets    handle.Cache[socket]
	reactors   handle.Cache[ownedReactor]
}

func (k *caches) flush() {
	tasks.Flush(&k.tasks)
	channels.Flush(&k.channels)
	scopes.Flush(&k.scopes)
	mutexes.Flush(&k.mutexes)
	semaphores.Flush(&k.semaphores)
	events.Flush(&k.events)
	conditions.Flush(&k.conditions)
	localKeys.Flush(&k.localKeys)
	sockets.Flush(&k.sockets)
	reactors.Flush(&k.reactors)
}

func openHandles() int {
	n := tasks.Lent() + channels.Lent() + scopes.Lent() + mutexes.Lent() + sockets.Lent()
	n += semaphores.Lent() + events.Lent() + conditions.Lent() + localKeys.Lent() + reactors.Lent()
	for c := range eachCarrier {
		k := &c.caches
		n -= k.tasks.Count() + k.channels.Count() + k.scopes.Count() + k.mutexes.Count() + k.sockets.Count()
		n -= k.semaphores.Count() + k.events.Count() + k.conditions.Count() + k.localKeys.Count() + k.reactors.Count()
	}
	return max(n, 0)
}
