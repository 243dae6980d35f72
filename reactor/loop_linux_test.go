package reactor

import (
	"math"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"ferntask/internal/status"
	"ferntask/internal/sys"
)

type watcher struct {
	Watch
	results []int32
}

func (w *watcher) Ready(result int32) { w.results = append(w.results, result) }

func watch(t *testing.T, l *Loop, fd int, events uint32) *watcher {
	t.Helper()
	w := new(watcher)
	w.Target = w
	if got := l.Watch(&w.Watch, int32(fd), events); got != 0 {
		t.Fatalf("Watch gave %d", got)
	}
	return w
}

func (w *watcher) expect(t *testing.T, l *Loop, want int32) {
	t.Helper()
	for w.Active() {
		l.PrepareWait()
		l.Wait(math.MaxInt64)
	}
	if len(w.results) != 1 || w.results[0] != want {
		t.Fatalf("got %v, want %d", w.results, want)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func pair(t *testing.T) (near, far int) {
	fds := must(unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_NONBLOCK, 0))
	t.Cleanup(func() { unix.Close(fds[0]); unix.Close(fds[1]) })
	return fds[0], fds[1]
}

func replace(old, with int) { must(0, unix.Dup3(with, old, 0)) }

func onEachPoller(t *testing.T, test func(*testing.T, *Loop)) {
	for _, name := range []string{"epoll", "poll"} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("FERN_POLLER", name)
			l := new(Loop)
			defer l.Close()
			test(t, l)
		})
	}
}

func TestReadersAndWritersShareADescriptor(t *testing.T) {
	onEachPoller(t, func(t *testing.T, l *Loop) {
		near, far := pair(t)
		first, writer, second := watch(t, l, near, Readable), watch(t, l, near, Writable), watch(t, l, near, Readable)
		writer.expect(t, l, Writable)
		if l.Poll(); !first.Active() {
			t.Fatal("a reader woke with nothing to read")
		}
		must(unix.Write(far, []byte{1}))
		first.expect(t, l, Readable)
		second.expect(t, l, Readable)
		if !l.Quiet() {
			t.Fatal("not quiet")
		}
	})
}

func TestHangUpReportsTheAskedEvents(t *testing.T) {
	onEachPoller(t, func(t *testing.T, l *Loop) {
		var pipe [2]int
		must(0, unix.Pipe(pipe[:]))
		defer unix.Close(pipe[0])
		w := watch(t, l, pipe[0], Readable)
		unix.Close(pipe[1])
		w.expect(t, l, Readable)
	})
}

func TestWatchesThatNeverWait(t *testing.T) {
	onEachPoller(t, func(t *testing.T, l *Loop) {
		file := int32(must(unix.Open("loop.go", unix.O_RDONLY, 0)))
		defer unix.Close(int(file))
		for _, c := range [][3]int32{
			{file + 1, Readable, int32(status.BadFD)}, {file, Readable, Readable}, {-1, Readable, int32(status.BadFD)},
			{math.MaxInt32, Readable, int32(status.BadFD)}, {file, 0, int32(status.Invalid)}, {file, 4, int32(status.Invalid)},
		} {
			if got := l.Watch(new(Watch), c[0], uint32(c[1])); got != c[2] || !l.Quiet() {
				t.Errorf("fd %d, events %d: got %d, want %d", c[0], c[1], got, c[2])
			}
		}
	})
}

func TestAReusedNumberGetsNoStaleEvent(t *testing.T) {
	onEachPoller(t, func(t *testing.T, l *Loop) {
		near, far := pair(t)
		other, otherFar := pair(t)
		defer unix.Close(must(unix.Dup(near)))
		old := watch(t, l, near, Readable)
		replace(near, other)
		fresh := watch(t, l, near, Readable)
		must(unix.Write(far, []byte{1}))
		old.expect(t, l, int32(status.BadFD))
		polls := l.Polls()
		for until := sys.Now() + 20e6; sys.Now() < until; l.Wait(until) {
			l.PrepareWait()
		}
		if !fresh.Active() || l.Polls()-polls > 10 {
			t.Fatalf("results %v after %d polls", fresh.results, l.Polls()-polls)
		}
		must(unix.Write(otherFar, []byte{1}))
		fresh.expect(t, l, Readable)
	})
}

func TestAWaiterLearnsThatItsDescriptorWasClosed(t *testing.T) {
	onEachPoller(t, func(t *testing.T, l *Loop) {
		silent, _ := pair(t)
		noisy, far := pair(t)
		other, _ := pair(t)
		defer unix.Close(must(unix.Dup(noisy)))
		first, second := watch(t, l, silent, Readable), watch(t, l, noisy, Readable)
		replace(silent, other)
		replace(noisy, other)
		must(unix.Write(far, []byte{1}))
		first.expect(t, l, int32(status.BadFD))
		second.expect(t, l, int32(status.BadFD))
	})
}

func TestMoreReadyDescriptorsThanOnePollHolds(t *testing.T) {
	onEachPoller(t, func(t *testing.T, l *Loop) {
		var all []*watcher
		for range eventsPerPoll {
			near, far := pair(t)
			all = append(all, watch(t, l, near, Writable), watch(t, l, far, Writable))
		}
		l.Unwatch(&all[0].Watch)
		for _, w := range all[1:] {
			w.expect(t, l, Writable)
		}
		if len(all[0].results) != 0 {
			t.Fatal("a withdrawn watch was told")
		}
	})
}

func TestAfterForkKeepsWatchesAndCloseEndsThem(t *testing.T) {
	onEachPoller(t, func(t *testing.T, l *Loop) {
		near, far := pair(t)
		kept, ended := watch(t, l, near, Readable), watch(t, l, far, Readable)
		l.AfterFork()
		must(unix.Write(far, []byte{1}))
		kept.expect(t, l, Readable)
		l.Close()
		ended.expect(t, l, int32(status.BadFD))
		watch(t, l, far, Writable).expect(t, l, Writable)
	})
}

// Each of the three ways to sleep: the futex, then each poller.
func onEachSleep(t *testing.T, test func(*testing.T, *Loop)) {
	t.Run("futex", func(t *testing.T) { test(t, new(Loop)) })
	onEachPoller(t, func(t *testing.T, l *Loop) {
		near, _ := pair(t)
		watch(t, l, near, Readable)
		test(t, l)
	})
}

func TestTimersEndASleepAndAreNeverEarly(t *testing.T) {
	onEachSleep(t, func(t *testing.T, l *Loop) {
		for _, delay := range []int64{-1, 0, 1000, 300_000, 70e6} {
			when, waits := sys.Now()+delay, 0
			timer := Timer{Target: callback(func() {
				if sys.Now() < when {
					t.Errorf("%d ns: early", delay)
				}
			})}
			for l.Arm(&timer, when); timer.Armed(); waits++ {
				l.PrepareWait()
				l.Wait(math.MaxInt64)
			}
			if waits > 10 {
				t.Errorf("%d ns took %d waits", delay, waits)
			}
		}
	})
}

func TestNoWakeIsLost(t *testing.T) {
	onEachSleep(t, func(t *testing.T, l *Loop) {
		var posted, taken atomic.Int32
		const rounds = 3000
		go func() {
			for i := range int32(rounds) {
				posted.Add(1)
				for l.Wake(); taken.Load() <= i; {
					runtime.Gosched()
				}
			}
		}()
		for taken.Load() < rounds {
			l.watches.nextAudit = math.MaxInt64
			if l.PrepareWait(); posted.Load() > taken.Load() {
				l.CancelWait()
				taken.Add(1)
			} else {
				l.Wait(math.MaxInt64)
			}
		}
	})
}

func TestASignalHandlerInterruptsAWait(t *testing.T) {
	onEachSleep(t, func(t *testing.T, l *Loop) {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		thread := unix.Gettid()
		var done atomic.Bool
		defer done.Store(true)
		go func() {
			for ; !done.Load(); time.Sleep(time.Millisecond) {
				_ = unix.Tgkill(unix.Getpid(), thread, unix.SIGURG) // Go handles it with SA_RESTART
			}
		}()
		for l.PrepareWait(); l.Wait(math.MaxInt64) != status.Interrupted; {
			l.PrepareWait()
		}
	})
}
