package main

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// runFeatureWorkload returns only if the workload is none of these.
func runFeatureWorkload(name string) {
	passes := map[string]func(int){
		"detach": detach, "scope10k": wideScopes(-1), "scope_limit": wideScopes(8), "race": race,
		"task_local": taskLocal, "condition": condition, "mutex_shared": mutexShared,
		"try_channel": tryChannel, "deadline_pipeline": deadlinePipeline,
		"choose16": choose16, "choose_merge": chooseMerge,
		"event": pingpong(1), // Go's event is a channel
	}
	if pass := passes[name]; pass != nil {
		perOp(pass, wide)
	}
}

func detach(n int) {
	var ended atomic.Int64
	countOne := func() { ended.Add(1) }
	for range n / 1000 {
		ended.Store(0)
		for range 1000 {
			go countOne()
		}
		for ended.Load() < 1000 {
			runtime.Gosched()
		}
	}
}

func wideScopes(limit int) func(int) {
	return func(n int) {
		var ended atomic.Int64
		countOne := func() error { ended.Add(1); return nil }
		for range n / wide {
			group, _ := errgroup.WithContext(context.Background())
			group.SetLimit(limit)
			for range wide {
				group.Go(countOne)
			}
			check(group.Wait() == nil)
		}
		check(ended.Load() == int64(n))
	}
}

func race(n int) {
	results := make(chan int, 2)
	for i := range n {
		ctx, stop := context.WithCancel(context.Background())
		go func() { <-ctx.Done(); results <- -1 }()
		go func() { results <- i }()
		check(<-results == i)
		stop()
		<-results
	}
}

func taskLocal(n int) {
	type key struct{}
	readContext(context.WithValue(context.Background(), key{}, n), key{}, n)
}

//go:noinline
func readContext(ctx context.Context, key any, n int) {
	for range n {
		check(ctx.Value(key).(int) == n)
	}
}

func condition(n int) {
	var mutex sync.Mutex
	changed, count := sync.NewCond(&mutex), 0
	runAll(2, func(parity int) int {
		for range n {
			mutex.Lock()
			for count%2 != parity {
				changed.Wait()
			}
			count++
			mutex.Unlock()
			changed.Signal()
		}
		return 0
	})
	check(count == 2*n)
}

func mutexShared(n int) {
	var mutex sync.Mutex
	count := 0
	runAll(8, func(int) int {
		for range n / 8 {
			mutex.Lock()
			count++
			mutex.Unlock()
		}
		return 0
	})
	check(count == n)
}

func tryChannel(n int) {
	channel := make(chan int, 1024)
	for i := range n {
		value := -1
		select {
		case channel <- i:
		default:
		}
		select {
		case value = <-channel:
		default:
		}
		check(value == i)
	}
}

func deadlinePipeline(n int) {
	ctx, stop := context.WithTimeout(context.Background(), time.Minute)
	defer stop()
	channel, done := make(chan int, 1024), ctx.Done()
	go func() {
		for i := range n {
			select {
			case channel <- i:
			case <-done:
			}
		}
	}()
	for i := range n {
		value := -1
		select {
		case value = <-channel:
		case <-done:
		}
		check(value == i)
	}
}

func choose16(n int) {
	var c [16]chan int
	for i := range c {
		c[i] = make(chan int, 1024)
	}
	for i := range n {
		c[i%16] <- i
		var value int
		select {
		case value = <-c[0]:
		case value = <-c[1]:
		case value = <-c[2]:
		case value = <-c[3]:
		case value = <-c[4]:
		case value = <-c[5]:
		case value = <-c[6]:
		case value = <-c[7]:
		case value = <-c[8]:
		case value = <-c[9]:
		case value = <-c[10]:
		case value = <-c[11]:
		case value = <-c[12]:
		case value = <-c[13]:
		case value = <-c[14]:
		case value = <-c[15]:
		}
		check(value == i)
	}
}

func chooseMerge(n int) {
	left, right, sum := startProducing[int](n/2, 1024), startProducing[int](n/2, 1024), 0
	for range n {
		sum += receiveEither(left, right)
	}
	check(sum == 2*sumBelow(n/2))
}
