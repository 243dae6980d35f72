package main

func init() {
	register(suite{
		name: "steps", title: "Steps, from C", place: 40,
		ours:   built("fern-task", "bench/fern_steps"),
		peers:  []program{built("libuv", "bench/libuv"), built("libev", "bench/libev")},
		asides: []program{built("cgo gate", "cgo/bench/fern_steps")},
		rows: []row{
			{workload: "step", threads: 1, target: 10, against: []string{"libuv"}, about: "one callback in each round"},
			{workload: "step_batch", threads: 1, target: 1.0 / 3, against: []string{"libuv"}, about: "1,000 in each round"},
			{workload: "step_timers", threads: 1, target: 1.5, against: []string{"libev"}, about: "100,000 timers of 1 to 10 ms"},
			{workload: "order_batch", peerWorkload: "step_batch", threads: 1, target: 1.0 / 3, against: []string{"libuv"}, about: "step_batch through the batch interface"},
			{workload: "order_timers", peerWorkload: "step_timers", threads: 1, target: 1.5, against: []string{"libev"}, about: "step_timers through the batch interface"},
			{workload: "step_bytes", threads: 1, atMost: 128, once: true, about: "a step that waits on a timer"},
		},
	})
}
