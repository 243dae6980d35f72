package main

import (
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// runTaskWorkload returns only if the workload is none of these.
func runTaskWorkload(name string) {
	switch name {
	case "yield2":
		perOp(yieldAmong(2), 100_000)
	case "yield1000":
		perOp(yieldAmong(1000), 100_000)
	case "spawn_await":
		perOp(spawnAwait, 10_000)
	case "spawn_from_thread":
		runtime.LockOSThread()
		perOp(spawnAwait, 1000)
	case "deep_stack":
		perOp(deepStack, 100)
	case "fanout":
		perOp(fanout(wide), wide)
	case "fanout10":
		perOp(fanout(10), wide)
	case "fanout1m":
		secondPass(func() { fanout(million)(million) }, million, "ns")
	case "cold_fanout":
		start := startStopwatch()
		fanout(wide)(wide)
		start.report(wide, "ns")
	case "skynet":
		secondPass(func() { check(skynet(0, million) == sumBelow(million)) }, 1e6, "ms")
	case "pingpong":
		perOp(pingpong(1), 1000)
	case "rendezvous":
		perOp(pingpong(0), 1000)
	case "pipeline":
		perOp(pipeline[int](1024), 100_000)
	case "pipeline_cap1":
		perOp(pipeline[int](1), 1000)
	case "pipeline_cap16":
		perOp(pipeline[int](16), 10_000)
	case "pairs":
		perOp(func(n int) { runAll(1000, func(int) int { pingpong(1)(n / 1000); return 0 }) }, 100_000)
	case "pipeline_1b":
		perOp(pipeline[byte](1024), 100_000)
	case "pipeline_4k":
		perOp(pipelineOfPages, 10_000)
	case "channel_4x4":
		perOp(channel4x4, 100_000)
	case "uneven_jobs":
		secondPass(func() { check(runAll(jobs, doJob) == jobs) }, 1e6, "ms")
	case "worker_per_cpu":
		secondPass(workerPerCPU, 1e6, "ms")
	case "timers":
		timers()
		start := cpuNanos()
		timers()
		report((cpuNanos()-start)/many, "CPU-ns")
	case "timer_lateness":
		reportMedian(func() time.Duration {
			start := time.Now()
			time.Sleep(time.Millisecond)
			return time.Since(start) - time.Millisecond
		})
	case "wake_from_idle":
		wakeFromIdle()
	case "idle":
		fanout(wide)(wide)
		time.Sleep(50 * time.Millisecond)
		start := cpuNanos()
		time.Sleep(250 * time.Millisecond)
		report((cpuNanos()-start)*4/1e3, "CPU-µs/s")
	case "parked":
		parked()
	}
}

// runAll runs body(0) to body(n-1), a goroutine each, and sums the results.
func runAll(n int, body func(int) int) (sum int) {
	var group sync.WaitGroup
	results := make([]int, n)
	group.Add(n)
	for i := range n {
		go func() { results[i] = body(i); group.Done() }()
	}
	group.Wait()
	for _, result := range results {
		sum += result
	}
	return sum
}

func yieldAmong(width int) func(int) {
	return func(n int) {
		check(n == runAll(width, func(int) (count int) {
			for range n / width {
				count++
				runtime.Gosched()
			}
			return count
		}))
	}
}

func spawnAwait(n int) {
	var group sync.WaitGroup
	sum := 0
	for i := range n {
		group.Add(1)
		go func() { sum += i; group.Done() }()
		group.Wait()
	}
	check(sum == sumBelow(n))
}

//go:noinline
func descend(kib int) int {
	var frame [1000]byte
	frame[kib] = 1
	if kib == 1 {
		return 1
	}
	return descend(kib-1) + int(frame[kib])
}

func deepStack(n int) {
	for range n {
		check(runAll(1, func(int) int { return descend(48) }) == 48)
	}
}

func fanout(width int) func(int) {
	return func(n int) {
		for range n / width {
			check(runAll(width, func(i int) int { return i }) == sumBelow(width))
		}
	}
}

func skynet(first, size int) (sum int) {
	if size == 1 {
		return first
	}
	var node struct {
		group sync.WaitGroup
		sums  [10]int
	}
	node.group.Add(10)
	for i := range 10 {
		go func() { node.sums[i] = skynet(first+i*(size/10), size/10); node.group.Done() }()
	}
	node.group.Wait()
	for _, part := range node.sums {
		sum += part
	}
	return sum
}

func pingpong(capacity int) func(int) {
	return func(n int) {
		ping, pong, value := make(chan int, capacity), make(chan int, capacity), 0
		go func() {
			for range n {
				pong <- 1 + <-ping
			}
		}()
		for range n {
			ping <- value
			value = <-pong
		}
		check(value == n)
	}
}

func startProducing[T int | byte](n, capacity int) chan T {
	channel := make(chan T, capacity)
	go func() {
		for i := range n {
			channel <- T(i)
		}
	}()
	return channel
}

func pipeline[T int | byte](capacity int) func(int) {
	return func(n int) {
		channel, inOrder := startProducing[T](n, capacity), true
		for i := range n {
			inOrder = <-channel == T(i) && inOrder
		}
		check(inOrder)
	}
}

func pipelineOfPages(n int) {
	channel := make(chan [512]int, 64)
	go func() {
		var page [512]int
		for i := range n {
			page[511] = i
			channel <- page
		}
	}()
	for i := range n {
		check((<-channel)[511] == i)
	}
}

func channel4x4(n int) {
	channel := make(chan int, 1024)
	check(4*sumBelow(n/4) == runAll(8, func(role int) (sum int) {
		for i := range n / 4 {
			if role%2 == 1 {
				channel <- i
			} else {
				sum += <-channel
			}
		}
		return sum
	}))
}

const jobs = 400

// doJob is as in c/jobs.h, and gives 1.
func doJob(job int) int {
	x := uint64(1)
	for range 4000 * (1 + job*7919%64) {
		x ^= x << 13
		x ^= x >> 7
		x ^= x << 17
	}
	return int(min(x, 1))
}

func workerPerCPU() {
	channel := make(chan int, 1024)
	go func() {
		for job := range jobs {
			channel <- job
		}
		close(channel)
	}()
	check(jobs == runAll(runtime.GOMAXPROCS(0), func(int) (done int) {
		for job := range channel {
			done += doJob(job)
		}
		return done
	}))
}

func timers() {
	check(many == runAll(many, func(i int) int {
		time.Sleep(time.Duration(1+i%10) * time.Millisecond)
		return 1
	}))
}

func wakeFromIdle() {
	sent := make(chan time.Time, 64)
	go func() {
		runtime.LockOSThread()
		for range samples {
			_ = syscall.Nanosleep(&syscall.Timespec{Nsec: 1e6}, nil) // an interrupted nap does no harm
			sent <- time.Now()
		}
	}()
	reportMedian(func() time.Duration { return time.Since(<-sent) })
}

func parked() {
	var started atomic.Int64
	never, before := make(chan int), footprint()
	for range many {
		go func() { started.Add(1); <-never }()
	}
	for started.Load() < many {
		time.Sleep(time.Millisecond)
	}
	report((footprint()-before)/many, "bytes")
}
