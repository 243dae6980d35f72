package main

import (
	"cmp"
	"fmt"
	"slices"
)

// A suite is one table: our program beside its peers.
type suite struct {
	name  string // for -suites
	title string
	place int // tables come in ascending order
	ours  program
	peers []program
	// asides are shown, and take no part in the ratio.
	asides []program
	rows   []row
}

// A program runs as `command... WORKLOAD THREADS`. In command, settings and builds, $OUT is the build folder.
type program struct {
	name    string
	command []string
	// builds are the make targets that it needs.
	builds []string
	// settings are alternative environments, each "NAME=value ...". The best one counts.
	settings []string
}

// A row is one workload. Lower values are better.
type row struct {
	workload string
	threads  int
	about    string
	// target is how many times better than the best peer we mean to be; atMost is a bound on our own value.
	target, atMost float64
	// against names the peers that the ratio counts, if not all. skip names programs that are not run.
	against, skip []string
	// peerWorkload is what the peers run, if it has another name.
	peerWorkload string
	// once is for a row that takes long and hardly varies.
	once bool
}

var suites []suite

func register(s suite) {
	suites = append(suites, s)
	slices.SortStableFunc(suites, func(a, b suite) int { return cmp.Compare(a.place, b.place) })
}

// built describes an executable that mk/ builds at $OUT/path.
func built(name, path string, settings ...string) program {
	return program{name: name, command: []string{"$OUT/" + path}, builds: []string{"$OUT/" + path}, settings: settings}
}

const mimalloc = "LD_PRELOAD=libmimalloc.so.2"

// programs gives the columns: ours, the peers, the asides.
func (s suite) programs() []program { return slices.Concat([]program{s.ours}, s.peers, s.asides) }

func (r row) label() string { return fmt.Sprintf("%s/%d", r.workload, r.threads) }
