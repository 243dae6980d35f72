package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"
)

// A cell is one program's best sample for a row.
type cell struct {
	program  program
	workload string
	counts   bool     // in the ratio
	settings []string // those still worth running
	best     *sample
	err      error
}

// A line is a measured row. Ours is its first cell.
type line struct {
	row
	cells []*cell
}

type runFunc func(p program, setting, workload string, threads int) (sample, error)

// measureRows takes a row's programs in turn, so that a slow spell of the machine falls on all alike. It
// repeats the rows in sweeps, so that one spell does not take in all the samples of a row.
func measureRows(s suite, rows []row, repeats int, run runFunc) (lines []line) {
	for _, r := range rows {
		lines = append(lines, newLine(s, r))
	}
	for sweep := range repeats {
		for _, l := range lines {
			if l.once && sweep > 0 {
				continue
			}
			for _, c := range l.cells {
				c.sampleSettings(l.threads, run)
			}
			l.retireSlowLosers()
		}
	}
	for _, l := range lines {
		l.checkResults()
	}
	return lines
}

func newLine(s suite, r row) line {
	l := line{row: r}
	for i, p := range s.programs() {
		c := &cell{program: p, workload: r.workload, settings: p.settings}
		if isPeer := 1 <= i && i <= len(s.peers); isPeer {
			c.workload = cmp.Or(r.peerWorkload, r.workload)
			c.counts = r.against == nil || slices.Contains(r.against, p.name)
		}
		if slices.Contains(r.skip, p.name) {
			c.settings = nil
		} else if len(c.settings) == 0 {
			c.settings = []string{""}
		}
		l.cells = append(l.cells, c)
	}
	return l
}

// sampleSettings runs each setting once, and gives up those that are well behind the best.
func (c *cell) sampleSettings(threads int, run runFunc) {
	values := map[string]float64{}
	for _, setting := range c.settings {
		s, err := run(c.program, setting, c.workload, threads)
		if err != nil {
			c.settings, c.best = nil, nil
			if !errors.Is(err, errUnsupported) {
				c.err = err
			}
			return
		}
		values[setting] = s.value
		if c.best == nil || s.value < c.best.value {
			c.best = &s
		}
	}
	if len(c.settings) > 1 {
		leader := slices.MinFunc(c.settings, func(a, b string) int { return cmp.Compare(values[a], values[b]) })
		c.settings = slices.DeleteFunc(slices.Clone(c.settings), func(s string) bool { return values[s] > 1.3*values[leader] && s != leader })
	}
}

// retireSlowLosers saves the time of repeating a long run that cannot change the ratio.
func (l line) retireSlowLosers() {
	rival := l.bestPeer()
	for _, c := range l.cells[1:] {
		if c.best != nil && c.best.took > time.Second/2 && rival != nil && (!c.counts || c.best.value > 2*rival.best.value) {
			c.settings = nil
		}
	}
}

func (l line) checkResults() {
	ours := l.cells[0]
	if ours.best == nil {
		ours.err = cmp.Or(ours.err, errUnsupported)
		return
	}
	for _, c := range l.cells {
		if c.best != nil && c.best.unit != ours.best.unit {
			c.err, c.best = fmt.Errorf("reports %s, and ours %s", c.best.unit, ours.best.unit), nil
		}
	}
}

func (l line) bestPeer() (best *cell) {
	for _, c := range l.cells {
		if c.counts && c.best != nil && (best == nil || c.best.value < best.best.value) {
			best = c
		}
	}
	return best
}

// ratio is 0 where there is nothing to compare, or a peer that might have won has failed.
func (l line) ratio() float64 {
	ours, rival := l.cells[0].best, l.bestPeer()
	if ours == nil || ours.value <= 0 || rival == nil || slices.ContainsFunc(l.cells, func(c *cell) bool { return c.counts && c.err != nil }) {
		return 0
	}
	return rival.best.value / ours.value
}

// verdict says whether the row has a goal that this run can judge, and whether it is met.
func (l line) verdict() (judged, met bool) {
	if ours := l.cells[0].best; l.atMost > 0 && ours != nil {
		return true, ours.value <= l.atMost
	}
	return l.target > 0 && l.ratio() > 0, l.ratio() >= l.target
}
