package main

func init() {
	register(suite{
		name: "shapes", title: "Other sizes, latency and memory, from C", place: 50,
		ours:  fernTasks,
		peers: []program{boostFiber, goroutines, tokio},
		rows: []row{
			{workload: "pipeline_1b", threads: 1, about: "1-byte items"},
			{workload: "pipeline_4k", threads: 1, about: "4 KiB items, a channel of 64"},
			{workload: "pipeline_cap1", threads: 1, about: "a channel of 1"},
			{workload: "pipeline_cap1", threads: 2},
			{workload: "pipeline_cap16", threads: 1, about: "a channel of 16"},
			{workload: "pipeline_cap16", threads: 2},
			{workload: "pairs", threads: 1, about: "pingpong, in 1,000 pairs at once"},
			{workload: "pairs", threads: 2},
			{workload: "fanout10", threads: 1, about: "spawn 10, then await them"},
			{workload: "fanout10", threads: 2},
			{workload: "fanout1m", threads: 1, once: true, skip: []string{"Boost.Fiber"}, about: "spawn 1,000,000, then await them"},
			{workload: "deep_stack", threads: 1, about: "spawn and await a task that uses 48 KiB of stack"},
			{workload: "cold_fanout", threads: 1, about: "fanout with no warm-up"},
			{workload: "cold_fanout", threads: 2},
			{workload: "first_spawn", threads: 1, about: "start the runtime, spawn and await"},
			{workload: "first_spawn", threads: 2},
			{workload: "wake_from_idle", threads: 2, about: "a plain thread wakes a task after 1 ms; median"},
			{workload: "timer_lateness", threads: 1, about: "how late a sleep of 1 ms ends; median"},
			{workload: "fanout", threads: 8, about: "more threads than CPUs"},
			{workload: "skynet", threads: 8},
			{workload: "channel_4x4", threads: 8},
			{workload: "idle", threads: 2, atMost: 1000, once: true, about: "a pool with nothing to do"},
			{workload: "parked", threads: 1, once: true, about: "one of 100,000 waiting tasks, with page tables"},
			{workload: "parked1m", threads: 1, atMost: 6.5 * 1024, once: true, skip: []string{"Boost.Fiber", "Go", "Tokio"}, about: "one of 1,000,000"},
		},
	})
}
