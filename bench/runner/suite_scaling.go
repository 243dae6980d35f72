package main

func init() {
	perfect := []string{"perfect"}
	register(suite{
		name: "scaling", title: "CPU-bound work, against an even split over plain threads", place: 20,
		ours:  fernTasks,
		peers: []program{built("perfect", "bench/plain_threads"), boostFiber, goroutines, tokio},
		rows: []row{
			{workload: "uneven_jobs", threads: 2, target: 0.95, against: perfect, about: "400 jobs of sizes 1 to 64, a task each"},
			{workload: "worker_per_cpu", threads: 2, target: 0.95, against: perfect, about: "the same jobs through a channel"},
		},
	})
}
