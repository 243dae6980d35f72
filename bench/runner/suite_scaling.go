package main

func init() {
	register(suite{
		name: "scaling", title: "CPU-bound work, beside a perfect split over plain threads", place: 20,
		ours:  fernTasks,
		peers: []program{built("perfect", "bench/plain_threads"), boostFiber, goroutines, tokio},
		rows: []row{
			{workload: "uneven_jobs", threads: 2, target: 0.95, about: "400 jobs of sizes 1 to 64, a task each"},
			{workload: "worker_per_cpu", threads: 2, target: 0.95, about: "the same jobs through a channel"},
		},
	})
}
