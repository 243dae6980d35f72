package main

var (
	fernTasks  = built("fern-task", "bench/fern_tasks")
	boostFiber = built("Boost.Fiber", "bench/boost_fiber", "", "CHILD_FIRST=1")
	goroutines = built("Go", "bench/goroutines", "", "GOGC=800")
	tokio      = built("Tokio", "bench/tokio_peer", "", mimalloc)
)

func init() {
	register(suite{
		name: "tasks", title: "Tasks, from C", place: 10,
		ours:   fernTasks,
		peers:  []program{boostFiber, goroutines, tokio},
		asides: []program{built("cgo gate", "cgo/bench/fern_tasks")},
		rows: []row{
			{workload: "yield2", threads: 1, target: 3.5, about: "a switch between 2 tasks"},
			{workload: "yield1000", threads: 1, target: 1.5, about: "a switch among 1,000"},
			{workload: "spawn_await", threads: 1, target: 4, about: "spawn a task and await it"},
			{workload: "spawn_await", threads: 2, target: 3},
			{workload: "spawn_from_thread", threads: 2, target: 5, about: "the same from a plain thread"},
			{workload: "fanout", threads: 1, target: 2.5, about: "spawn 10,000, then await them"},
			{workload: "fanout", threads: 2, target: 2},
			{workload: "skynet", threads: 1, target: 4, skip: []string{"Boost.Fiber"}, about: "a tree with 1,000,000 leaves"},
			{workload: "skynet", threads: 2, target: 8},
			{workload: "pingpong", threads: 1, target: 4, about: "a round trip over two channels"},
			{workload: "pingpong", threads: 2, target: 1},
			{workload: "pingpong_stay", threads: 2, target: 4, peerWorkload: "pingpong", about: "the same, ours with FERN_STAY"},
			{workload: "rendezvous", threads: 1, about: "the same with no buffer"},
			{workload: "pipeline", threads: 1, target: 2, about: "an item through a channel of 1,024"},
			{workload: "pipeline", threads: 2, target: 2},
			{workload: "channel_4x4", threads: 1, target: 2, about: "the same, 4 senders and 4 receivers"},
			{workload: "channel_4x4", threads: 2, target: 2},
			{workload: "timers", threads: 1, target: 4, against: []string{"Boost.Fiber", "Go"}, about: "100,000 tasks sleep 1 to 10 ms"},
		},
	})
}
