// Command go runs the workloads on goroutines. bench/README.md gives the protocol.
package main

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const wide, many, million = 10_000, 100_000, 1_000_000

func main() {
	check(len(os.Args) == 3)
	threads, err := strconv.Atoi(os.Args[2])
	check(err == nil)
	runtime.GOMAXPROCS(threads)
	go func() {
		runTaskWorkload(os.Args[1])
		runStructuredWorkload(os.Args[1])
		runFeatureWorkload(os.Args[1])
		runEchoServer(os.Args[1])
		os.Exit(2)
	}()
	select {}
}

func check(ok bool) {
	if !ok {
		_, file, line, _ := runtime.Caller(1)
		fmt.Fprintf(os.Stderr, "%s:%d: check failed\n", file, line)
		os.Exit(1)
	}
}

func sumBelow(n int) int { return n * (n - 1) / 2 }

// Each report ends the process.
func report(value float64, unit string) {
	fmt.Printf("%s %.3f %s\n", os.Args[1], value, unit)
	os.Exit(0)
}

type stopwatch struct {
	cpu  float64
	wall time.Time
}

func startStopwatch() stopwatch { return stopwatch{cpuNanos(), time.Now()} }

func (start stopwatch) report(divisor float64, unit string) {
	wall, cpu := float64(time.Since(start.wall)), cpuNanos()-start.cpu
	report(wall/divisor, fmt.Sprintf("%s %.3f", unit, cpu/divisor))
}

func cpuNanos() float64 {
	var usage syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage) == nil)
	return float64(usage.Utime.Nano() + usage.Stime.Nano())
}

// perOp warms up, then doubles n until a pass lasts 25 ms, and reports that pass.
func perOp(pass func(int), n int) {
	for pass(n); ; n *= 2 {
		start := startStopwatch()
		pass(n)
		if time.Since(start.wall) >= 25*time.Millisecond {
			start.report(float64(n), "ns")
		}
	}
}

func secondPass(pass func(), divisor float64, unit string) {
	pass()
	start := startStopwatch()
	pass()
	start.report(divisor, unit)
}

const samples = 51

func reportMedian(sample func() time.Duration) {
	var all [samples]time.Duration
	for i := range all {
		all[i] = sample()
	}
	slices.Sort(all[:])
	report(float64(all[samples/2])/1e3, "µs")
}

// footprint is resident bytes and page tables.
func footprint() (bytes float64) {
	status, err := os.ReadFile("/proc/self/status")
	check(err == nil)
	for line := range strings.Lines(string(status)) {
		if fields := strings.Fields(line); fields[0] == "VmRSS:" || fields[0] == "VmPTE:" {
			kib, err := strconv.ParseFloat(fields[1], 64)
			check(err == nil)
			bytes += kib * 1024
		}
	}
	return bytes
}
