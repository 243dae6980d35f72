package main

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
)

// runStructuredWorkload returns only if the workload is none of these.
func runStructuredWorkload(name string) {
	passes := map[string]func(int){
		"scope": scope, "timeout_ready": timeoutReady, "timeout_waiting": timeoutWaiting,
		"choose_ready": chooseReady, "choose_waiting": chooseWaiting,
		"mutex_free": mutexFree, "mutex_contended": mutexContended,
		"semaphore_free": semaphoreFree, "semaphore_contended": semaphoreContended,
	}
	switch {
	case passes[name] != nil:
		perOp(passes[name], 10_000)
	case name == "cancel10k":
		cancel(wide)
	case name == "cancel100k":
		cancel(many)
	}
}

func scope(n int) {
	var ran [10]int
	for range n / 10 {
		group, _ := errgroup.WithContext(context.Background())
		for i := range ran {
			group.Go(func() error { ran[i]++; return nil })
		}
		check(group.Wait() == nil)
	}
	check(ran[9] == n/10)
}

func receiveWithinASecond(channel chan int) int {
	ctx, stop := context.WithTimeout(context.Background(), time.Second)
	defer stop()
	select {
	case value := <-channel:
		return value
	case <-ctx.Done():
		return -1
	}
}

func timeoutReady(n int) {
	channel := make(chan int, 1)
	for i := range n {
		channel <- i
		check(receiveWithinASecond(channel) == i)
	}
}

func startAnswering(n int) (questions, answers chan int) {
	questions, answers = make(chan int, 1), make(chan int, 1)
	go func() {
		for range n {
			answers <- <-questions
		}
	}()
	return questions, answers
}

func timeoutWaiting(n int) {
	questions, answers := startAnswering(n)
	for i := range n {
		questions <- i
		check(receiveWithinASecond(answers) == i)
	}
}

func receiveEither(a, b chan int) (value int) {
	select {
	case value = <-a:
	case value = <-b:
	}
	return value
}

func chooseReady(n int) {
	channels := [2]chan int{make(chan int, 1), make(chan int, 1)}
	for i := range n {
		channels[i%2] <- i
		check(receiveEither(channels[0], channels[1]) == i)
	}
}

func chooseWaiting(n int) {
	questions, answers := startAnswering(n)
	silent := make(chan int, 1)
	for i := range n {
		questions <- i
		check(receiveEither(silent, answers) == i)
	}
}

func mutexFree(n int) {
	var mutex sync.Mutex
	count := 0
	for range n {
		mutex.Lock()
		count++
		mutex.Unlock()
	}
	check(count == n)
}

func mutexContended(n int) {
	var mutex sync.Mutex
	count := 0
	runAll(8, func(int) int {
		for range n / 8 {
			mutex.Lock()
			seen := count
			runtime.Gosched()
			count = seen + 1
			mutex.Unlock()
		}
		return 0
	})
	check(count == n)
}

// Package semaphore is the faster with permits to spare, and a channel is the faster without.
func semaphoreFree(n int) {
	permits, ctx := semaphore.NewWeighted(2), context.Background()
	for range n {
		check(permits.Acquire(ctx, 1) == nil)
		permits.Release(1)
	}
}

func semaphoreContended(n int) {
	permits := make(chan struct{}, 2)
	check(n == runAll(8, func(int) (count int) {
		for range n / 8 {
			permits <- struct{}{}
			runtime.Gosched()
			count++
			<-permits
		}
		return count
	}))
}

func cancel(count int) {
	ctx, stop := context.WithCancel(context.Background())
	var group errgroup.Group
	var started atomic.Int64
	never := make(chan int)
	for range count {
		group.Go(func() error {
			started.Add(1)
			select {
			case <-never:
			case <-ctx.Done():
			}
			return nil
		})
	}
	for started.Load() < int64(count) {
		runtime.Gosched()
	}
	start := startStopwatch()
	stop()
	check(group.Wait() == nil)
	start.report(float64(count), "ns")
}
