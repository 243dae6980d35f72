package main

func init() {
	register(suite{
		name: "rust", title: "Tasks, from Rust", place: 50,
		ours:  built("fern-task", "bench/rust_fern"),
		peers: []program{tokio, built("may", "bench/rust_may", "", mimalloc)},
		rows: []row{
			{workload: "yield2", threads: 1, target: 2, about: "a switch between 2 tasks"},
			{workload: "yield1000", threads: 1, target: 2, about: "a switch among 1,000"},
			{workload: "spawn_await", threads: 1, target: 2, about: "spawn a task and join it"},
			{workload: "fanout", threads: 1, target: 2, about: "spawn 10,000, then join them"},
			{workload: "skynet", threads: 1, target: 2, about: "a tree with 1,000,000 leaves"},
			{workload: "pingpong", threads: 1, target: 2, about: "a round trip over two channels"},
			{workload: "pipeline", threads: 1, target: 2, about: "an item through a channel of 1,024; may's has no bound"},
		},
	})
}
