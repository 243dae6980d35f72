// Command runner runs the benchmarks side by side, and prints them as Markdown.
package main

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"
)

var (
	out      = flag.String("out", "build", "the build `folder`")
	repeats  = flag.Int("repeats", 3, "runs of each program; the best counts")
	timeout  = flag.Duration("timeout", 30*time.Second, "the limit on one run")
	chart    = flag.String("chart", "", "draw the ratios in this SVG `file`")
	list     = flag.Bool("builds", false, "print the make targets that the selection needs, and run nothing")
	bySuite  = pattern("suites", "suites to run")
	byRow    = pattern("rows", "rows to run, as WORKLOAD or WORKLOAD/THREADS")
	byColumn = pattern("peers", "programs to run beside ours, or none")
)

// pattern defines a flag that holds a comma-separated list of regular expressions for whole names.
func pattern(name, usage string) func(string) bool {
	matcher := regexp.MustCompile("")
	flag.Func(name, usage+": comma-separated `patterns`", func(text string) (err error) {
		matcher, err = regexp.Compile("(?i)^(" + strings.ReplaceAll(text, ",", "|") + ")$")
		return err
	})
	return func(text string) bool { return matcher.MatchString(text) }
}

func main() {
	flag.Parse()
	selection := selected()
	switch {
	case flag.NArg() > 0 || *repeats < 1:
		flag.Usage()
		os.Exit(2)
	case len(selection) == 0:
		fail("no row matches")
	case *list:
		printBuilds(selection)
	default:
		run(selection)
	}
}

func selected() (selection []suite) {
	unwanted := func(p program) bool { return !byColumn(p.name) }
	for _, s := range suites {
		s.peers, s.asides = slices.DeleteFunc(slices.Clone(s.peers), unwanted), slices.DeleteFunc(slices.Clone(s.asides), unwanted)
		s.rows = slices.DeleteFunc(slices.Clone(s.rows), func(r row) bool { return !byRow(r.workload) && !byRow(r.label()) })
		if bySuite(s.name) && len(s.rows) > 0 {
			selection = append(selection, s)
		}
	}
	return selection
}

func printBuilds(selection []suite) {
	var targets []string
	for _, s := range selection {
		for _, p := range s.programs() {
			targets = append(targets, expand(p.builds)...)
		}
	}
	slices.Sort(targets)
	fmt.Println(strings.Join(slices.Compact(targets), " "))
}

func run(selection []suite) {
	var tables []table
	failures := 0
	for _, s := range selection {
		t := table{suite: s, lines: measureRows(s, s.rows, *repeats, runOnce)}
		t.printHead(os.Stdout)
		for _, line := range t.lines {
			line.print(os.Stdout)
			for _, c := range line.cells {
				if c.err != nil {
					failures++
					fmt.Fprintf(os.Stderr, "%s, %s: %v\n", line.label(), c.program.name, c.err)
				}
			}
		}
		fmt.Println()
		tables = append(tables, t)
	}
	fmt.Printf("Best of %d. Lower is better; CPU time is in brackets. Ratio: the best peer's value over ours.\n", *repeats)
	if *chart != "" {
		if err := os.WriteFile(*chart, drawChart(tables), 0o644); err != nil {
			fail(err)
		}
	}
	if failures > 0 {
		fail(failures, "runs failed")
	}
}

func fail(why ...any) {
	fmt.Fprintln(os.Stderr, append([]any{"bench:"}, why...)...)
	os.Exit(1)
}
