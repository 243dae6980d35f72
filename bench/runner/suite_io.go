package main

import "slices"

// underLoad runs a server behind c/io_load.c, which does the measuring.
func underLoad(server program) program {
	const load = "$OUT/bench/io_load"
	server.command = slices.Concat([]string{load}, server.command)
	server.builds = slices.Concat([]string{load}, server.builds)
	return server
}

func init() {
	runtimes := []string{goroutines.name, tokio.name, "libuv"}
	register(suite{
		name: "io", title: "An echo server on loopback", place: 50,
		ours: underLoad(built("fern-task", "bench/fern_io")),
		peers: []program{
			underLoad(built("bare epoll", "bench/bare_epoll")), underLoad(built("libuv", "bench/libuv_io")),
			underLoad(goroutines), underLoad(tokio),
		},
		rows: []row{
			{workload: "echo", threads: 1, target: 0.95, against: []string{"bare epoll"}, about: "the server's CPU for a request of 64 bytes, on 100 connections"},
			{workload: "echo", threads: 2, against: runtimes, about: "the same, with the client on the server's processors"},
			{workload: "echo_p99", threads: 1, against: runtimes, about: "the 99th percentile of those requests' latency"},
			{workload: "churn", threads: 1, against: runtimes, about: "accept, one request and close"},
			{workload: "churn", threads: 2, against: runtimes, about: "the same"},
			{workload: "bulk", threads: 1, against: runtimes, about: "1 MiB each way, on 4 connections"},
		},
	})
}
