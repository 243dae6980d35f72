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
			{workload: "fanout", threads: 2},
			{workload: "skynet", threads: 1, target: 2, about: "a tree with 1,000,000 leaves"},
			{workload: "pingpong", threads: 1, target: 2, about: "a round trip over two channels"},
			{workload: "pipeline", threads: 1, target: 2, about: "an item through a channel of 1,024; may's has no bound"},
			{workload: "pipeline", threads: 2},
			{workload: "pipeline_strings", threads: 1, about: "the same, with a new String each"},
			{workload: "pipeline_4k", threads: 1, skip: []string{"may"}, about: "4 KiB arrays, a channel of 64"},
			{workload: "spawn_string", threads: 1, about: "spawn and join a closure that holds an Arc and returns a String"},
			{workload: "scope", threads: 1, about: "a task in a scope of 10"},
			{workload: "timeout_waiting", threads: 1, about: "a round trip, with a timeout on the answer"},
			{workload: "choose_waiting", threads: 1, about: "a round trip, with select! on the answer and a silent channel"},
			{workload: "mutex_free", threads: 1, about: "lock and unlock"},
			{workload: "mutex_contended", threads: 1, about: "8 tasks yield while they hold it"},
			{workload: "blocking", threads: 1, about: "a round trip to a helper thread"},
		},
	})
}
