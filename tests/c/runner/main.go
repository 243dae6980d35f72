// Runner runs the cases of the test programs in tests/c, each in a process of its own.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
	"strings"
	"sync"
	"time"
)

var (
	filter   = flag.String("filter", "", "run the cases whose label matches this regular expression")
	gate     = flag.String("gate", "direct", "the gate that the programs are linked to")
	emulator = flag.String("emulator", "", "the command that runs a program, if this machine cannot")
	out      = flag.String("out", "build", "the build directory")
	jobs     = flag.Int("jobs", 2, "cases at a time")
	repeat   = flag.Int("repeat", 1, "runs of each case")
	slow     = flag.Duration("slow", 5*time.Second, "name the cases that take longer than this")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	wanted, err := regexp.Compile(*filter)
	if err != nil {
		log.Fatal(err)
	}
	var trials []trial
	for _, program := range flag.Args() {
		all, err := listTrials(program)
		if err != nil {
			log.Fatalf("%s: %v", program, err)
		}
		for _, t := range all {
			if wanted.MatchString(t.label()) {
				trials = append(trials, t)
			}
		}
	}
	if len(trials) == 0 {
		log.Fatal("no case matches")
	}
	tally := runAll(trials)
	if tally[skipped] > 0 {
		fmt.Printf("%d skipped\n", tally[skipped])
	}
	fmt.Printf("%d passed, %d failed\n", tally[passed], tally[failed])
	if tally[failed] > 0 {
		os.Exit(1)
	}
}

func runAll(trials []trial) map[verdict]int {
	var (
		tally     = map[verdict]int{}
		reporting sync.Mutex
		running   sync.WaitGroup
		slots     = make(chan struct{}, *jobs)
	)
	for i := range *repeat * len(trials) {
		t := trials[i%len(trials)]
		slots <- struct{}{}
		running.Add(1)
		go func() {
			defer running.Done()
			start := time.Now()
			v, detail := t.run()
			took := time.Since(start)
			<-slots
			reporting.Lock()
			defer reporting.Unlock()
			tally[v]++
			report(t, v, strings.TrimSpace(detail), took)
		}()
	}
	running.Wait()
	return tally
}

func report(t trial, v verdict, detail string, took time.Duration) {
	switch {
	case v == failed:
		fmt.Printf("FAIL %s\n    %s\n", t.label(), strings.ReplaceAll(detail, "\n", "\n    "))
	case v == skipped:
		fmt.Printf("skip %s: %s\n", t.label(), detail)
	case took > *slow:
		fmt.Printf("slow %s: %v\n", t.label(), took.Round(time.Millisecond))
	}
}
