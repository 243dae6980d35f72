package main

// python describes a script of bench/python, on the interpreter that make's PYTHON names.
func python(name, script string, arguments ...string) program {
	return program{
		name:    name,
		command: append([]string{"$OUT/bench/python", "bench/python/" + script}, arguments...),
		builds:  []string{"$OUT/bench/python"},
	}
}

func init() {
	uvloop := []string{"uvloop"}
	register(suite{
		name: "python", title: "Python, coroutines", place: 70,
		ours: python("fern-task", "fern_coroutines.py"),
		peers: []program{
			python("uvloop", "peer_asyncio.py", "uvloop"),
			python("uvloop, eager", "peer_asyncio.py", "uvloop_eager"),
			python("asyncio", "peer_asyncio.py", "asyncio"),
			python("Trio", "peer_trio.py"),
		},
		rows: []row{
			{workload: "yield2", threads: 1, target: 2, against: uvloop, about: "a turn, between 2 tasks"},
			{workload: "yield1000", threads: 1, target: 2, against: uvloop, about: "a turn, among 1,000 tasks"},
			{workload: "spawn_await", threads: 1, target: 2, against: uvloop, about: "start a task and await it"},
			{workload: "spawn_await", threads: 1, target: 1, skip: []string{"asyncio", "Trio"}, about: "the same, against eager tasks (Python 3.12 and later)"},
			{workload: "fanout", threads: 1, target: 2, against: uvloop, about: "start 10,000 tasks, then await them"},
			{workload: "pingpong", threads: 1, target: 2, against: uvloop, about: "a round trip over two channels"},
			{workload: "pipeline", threads: 1, target: 1, against: uvloop, about: "an item through a channel of 1,024"},
		},
	})
	register(suite{
		name: "python-plain", title: "Python, plain functions", place: 71,
		ours:  python("fern-task", "fern_plain.py"),
		peers: []program{python("gevent", "peer_gevent.py")},
		rows: []row{
			{workload: "yield2", threads: 1, target: 2, about: "a turn, between 2 tasks"},
			{workload: "yield1000", threads: 1, target: 2, about: "a turn, among 1,000 tasks"},
			{workload: "spawn_await", threads: 1, target: 2, about: "start a task and await it"},
			{workload: "fanout", threads: 1, target: 2, about: "start 10,000 tasks, then await them"},
			{workload: "pingpong", threads: 1, target: 2, about: "a round trip over two channels"},
			{workload: "pipeline", threads: 1, about: "an item through a channel of 1,024"},
			{workload: "pipeline_many", threads: 1, target: 2, peerWorkload: "pipeline", about: "the same, sent and received many at once"},
		},
	})
}
