package main

func init() {
	register(suite{
		name: "structured", title: "Scopes, deadlines, choices and locks, from C", place: 30,
		ours:  built("fern-task", "bench/fern_structured"),
		peers: []program{goroutines, tokio},
		rows: []row{
			{workload: "scope", threads: 1, target: 2, about: "a task in a scope of 10; errgroup, JoinSet"},
			{workload: "timeout_ready", threads: 1, target: 2, about: "send, then receive under a timeout; context, timeout"},
			{workload: "timeout_waiting", threads: 1, target: 2, about: "the same, waiting for another task's answer"},
			{workload: "choose_ready", threads: 1, target: 2, about: "send, then receive from either of two; select, select!"},
			{workload: "choose_waiting", threads: 1, target: 2, about: "the same, waiting for another task's answer"},
			{workload: "mutex_free", threads: 1, target: 2, about: "lock and unlock"},
			{workload: "mutex_contended", threads: 1, target: 2, about: "8 tasks yield while they hold it"},
			{workload: "semaphore_free", threads: 1, target: 2, about: "acquire and release"},
			{workload: "semaphore_contended", threads: 1, target: 2, about: "8 tasks yield while they hold one of 2 permits"},
			{workload: "cancel10k", threads: 1, target: 2, about: "cancel and join one of 10,000 waiting tasks"},
			{workload: "cancel100k", threads: 1, target: 2, about: "one of 100,000"},
		},
	})
}
