package main

// python describes a script of bench/python, on the interpreter that make's PYTHON names.
func python(name, script string, settings ...string) program {
	return built(name, "bench/python_"+script, settings...)
}

func init() {
	uvloop := []string{"uvloop"}
	register(suite{
		name: "python", title: "Python, coroutines", place: 70,
		ours: python("fern-task", "fern_coroutines"),
		peers: []program{
			python("uvloop", "peer_asyncio", "LOOP=uvloop"),
			python("uvloop, eager", "peer_asyncio", "LOOP=uvloop_eager"),
			python("asyncio", "peer_asyncio", "LOOP=asyncio"),
			python("Trio", "peer_trio"),
		},
		rows: []row{
			{workload: "yield2", threads: 1, target: 2, against: uvloop, about: "a turn, between 2 tasks"},
			{workload: "yield1000", threads: 1, target: 2, against: uvloop, about: "a turn, among 1,000 tasks"},
			{workload: "spawn_await", threads: 1, target: 2, against: uvloop, about: "start a task and await it"},
			{workload: "spawn_await", threads: 1, target: 1, against: []string{"uvloop, eager"}, skip: []string{"uvloop", "asyncio", "Trio"}, about: "the same, against eager tasks (Python 3.12 and later)"},
			{workload: "fanout", threads: 1, target: 2, against: uvloop, about: "start 10,000 tasks, then await them"},
			{workload: "pingpong", threads: 1, target: 2, against: uvloop, about: "a round trip over two channels"},
			{workload: "pipeline", threads: 1, target: 1, against: uvloop, about: "an item through a channel of 1,024"},
			{workload: "scope", threads: 1, about: "a task in a `concurrent` block of 10; TaskGroup, a nursery"},
			{workload: "timeout_waiting", threads: 1, about: "pingpong, with a timeout on the answer"},
			{workload: "mutex_free", threads: 1, about: "lock and unlock"},
			{workload: "mutex_contended", threads: 1, about: "8 tasks yield while they hold it"},
			{workload: "blocking", threads: 1, about: "a round trip to a helper thread"},
		},
	})
	register(suite{
		name: "python-plain", title: "Python, plain functions", place: 71,
		ours:  python("fern-task", "fern_plain"),
		peers: []program{python("gevent", "peer_gevent")},
		rows: []row{
			{workload: "yield2", threads: 1, target: 2, about: "a turn, between 2 tasks"},
			{workload: "yield1000", threads: 1, target: 2, about: "a turn, among 1,000 tasks"},
			{workload: "spawn_await", threads: 1, target: 2, about: "start a task and await it"},
			{workload: "fanout", threads: 1, target: 2, about: "start 10,000 tasks, then await them"},
			{workload: "pingpong", threads: 1, target: 2, about: "a round trip over two channels"},
			{workload: "pipeline", threads: 1, about: "an item through a channel of 1,024"},
			{workload: "pipeline_many", threads: 1, target: 2, peerWorkload: "pipeline", about: "the same, sent and received many at once"},
			{workload: "scope", threads: 1, about: "a task in a `concurrent` block of 10; Group"},
			{workload: "timeout_waiting", threads: 1, about: "pingpong, with a timeout on the answer"},
			{workload: "mutex_free", threads: 1, about: "lock and unlock"},
			{workload: "blocking", threads: 1, about: "a round trip to a helper thread"},
		},
	})

	// Without this, each of asyncio's reads maps and unmaps its buffer.
	const keepBuffers = " MALLOC_MMAP_THRESHOLD_=4194304 MALLOC_TRIM_THRESHOLD_=16777216"
	register(suite{
		name: "python-io", title: "Python, an echo server on loopback", place: 72,
		ours: underLoad(python("fern-task", "fern_coroutines")),
		peers: []program{
			underLoad(python("uvloop", "peer_asyncio", "LOOP=uvloop", "LOOP=uvloop"+keepBuffers)),
			underLoad(python("asyncio", "peer_asyncio", "LOOP=asyncio"+keepBuffers)),
			underLoad(python("Trio", "peer_trio")), underLoad(python("gevent", "peer_gevent")),
		},
		asides: []program{underLoad(python("plain functions", "fern_plain"))},
		rows: []row{
			{workload: "echo", threads: 1, target: 1, about: "the server's CPU for a request, with streams, on 100 connections"},
		},
	})
}
