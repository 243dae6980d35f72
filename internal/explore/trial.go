//go:build explore

package explore

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

var (
	firstSeed = flag.Uint64("explore.seed", 1, "the seed of each test's first run")
	percent   = flag.Int("explore.percent", 100, "how many runs to make, against each test's own number")
	traced    = flag.Uint64("explore.trace", 0, "print every step of the run with this seed")
	inChild   = flag.Bool("explore.child", false, "make the runs in this process")

	tracing bool
)

const announcement = "explore: seed "

// Test runs main under so many seeds, until one fails. Each run meets the state that the last one
// left, as a program would. So that this repeats exactly, the runs have a process to themselves.
func Test(t *testing.T, runs int, main func()) {
	t.Helper()
	if !*inChild {
		t.Parallel()
		testInChild(t)
		return
	}
	var finished atomic.Uint64
	go watch(&finished)
	for i := range uint64(max(1, runs**percent/100)) {
		seed := *firstSeed + i
		fmt.Print(announcement, seed, "\n")
		tracing = seed == *traced
		if run(seed, main); t.Failed() {
			return
		}
		finished.Add(1)
	}
}

// watch catches a loop that has no step in it. It counts processor time, so load does not matter.
func watch(finished *atomic.Uint64) {
	var last uint64
	var since int64
	for range time.Tick(time.Second) {
		var usage syscall.Rusage
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // cannot fail
		if n := finished.Load(); n != last {
			last, since = n, usage.Utime.Sec
		} else if usage.Utime.Sec-since > 3 && *traced == 0 {
			fail("a thread loops without end")
		}
	}
}

func testInChild(t *testing.T) {
	t.Helper()
	name := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	child := exec.CommandContext(t.Context(), os.Args[0], "-explore.child", "-test.run="+name, "-test.timeout="+flag.Lookup("test.timeout").Value.String(),
		fmt.Sprint("-explore.seed=", *firstSeed), fmt.Sprint("-explore.percent=", *percent), fmt.Sprint("-explore.trace=", *traced))
	child.Env = append(os.Environ(), "GOMAXPROCS=1", "GORACE=halt_on_error=1 atexit_sleep_ms=0")
	output, err := child.CombinedOutput()
	last := bytes.LastIndex(output, []byte(announcement))
	if last < 0 {
		t.Fatalf("no run was made (%v):\n%s", err, output)
	}
	if err != nil {
		t.Fatalf("%s\nTo see the steps, add -explore.trace=SEED.", output[last:])
	}
}

// fail ends the process, since the threads cannot be unwound, and shows where each of them is.
func fail(why string) {
	debug.SetTraceback("all")
	panic("explore: " + why)
}

//go:norace
func trace(t *thread) {
	number := 0
	for &world.threads[number] != t {
		number++
	}
	var callers [12]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(2, callers[:])])
	fmt.Printf("%d ns, thread %d:", world.now, number)
	for shown, more := 0, true; more && shown < 4; {
		var frame runtime.Frame
		if frame, more = frames.Next(); !strings.Contains(frame.Function, "/explore.") && !strings.Contains(frame.Function, "/atomics.") {
			fmt.Printf(" %s:%d", filepath.Base(frame.File), frame.Line)
			shown++
		}
	}
	fmt.Println()
}
