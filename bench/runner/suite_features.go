package main

func init() {
	register(suite{
		name: "features", title: "The other features, from C", place: 31,
		ours:  built("fern-task", "bench/fern_features"),
		peers: []program{goroutines, tokio},
		rows: []row{
			{workload: "detach", threads: 1, about: "spawn and forget, 1,000 at a time"},
			{workload: "detach", threads: 2},
			{workload: "named", threads: 1, peerWorkload: "spawn_await", about: "spawn and await a task with a name; the peers' have none"},
			{workload: "scope10k", threads: 1, about: "a task in a scope of 10,000; errgroup, JoinSet"},
			{workload: "scope10k", threads: 2},
			{workload: "scope_limit", threads: 1, about: "the same, 8 at a time"},
			{workload: "scope_limit", threads: 2},
			{workload: "race", threads: 1, about: "race 2 tasks, then cancel and join the loser"},
			{workload: "race", threads: 2},
			{workload: "blocking", threads: 1, about: "a round trip to a helper thread; Go needs none"},
			{workload: "blocking100", threads: 1, about: "the same, from 100 tasks at once"},
			{workload: "task_local", threads: 1, about: "read a task-local; a context's value, task_local!"},
			{workload: "event", threads: 1, about: "a round trip over two events; channels, Notify"},
			{workload: "condition", threads: 1, about: "a round trip over a condition; Cond, Notify"},
			{workload: "mutex_shared", threads: 2, about: "8 tasks lock, count and unlock"},
			{workload: "try_channel", threads: 1, about: "send, then receive, with the calls that never wait"},
			{workload: "deadline_pipeline", threads: 1, about: "pipeline, with one deadline over all of it"},
			{workload: "choose16", threads: 1, about: "send, then receive from any of 16 channels"},
			{workload: "choose_merge", threads: 1, about: "an item from either of 2 producers' channels"},
			{workload: "choose_merge", threads: 2},
		},
	})
}
