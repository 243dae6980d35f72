package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A sample is what one run reported. cpu is 0 where the value is not a wall time.
type sample struct {
	value, cpu float64
	unit       string
	took       time.Duration
}

var errUnsupported = errors.New("no such workload")

func expand(words []string) (expanded []string) {
	for _, word := range words {
		expanded = append(expanded, strings.ReplaceAll(word, "$OUT", *out))
	}
	return expanded
}

func runOnce(p program, setting, workload string, threads int) (sample, error) {
	ctx, stop := context.WithTimeout(context.Background(), *timeout)
	defer stop()
	words := append(expand(p.command), workload, strconv.Itoa(threads))
	command := exec.CommandContext(ctx, words[0], words[1:]...)
	command.Env = slices.Concat(os.Environ(), expand(strings.Fields(setting)))
	command.WaitDelay = time.Second
	var complaints strings.Builder
	command.Stderr = &complaints

	start := time.Now()
	output, err := command.Output()
	switch {
	case ctx.Err() != nil:
		return sample{}, fmt.Errorf("still running after %v", *timeout)
	case command.ProcessState.ExitCode() == 2 && complaints.Len() == 0:
		return sample{}, errUnsupported
	case err != nil:
		return sample{}, fmt.Errorf("%w: %s", err, complaints.String())
	case strings.Contains(complaints.String(), "cannot be preloaded"): // the peer would lose its best setting unseen
		return sample{}, errors.New(complaints.String())
	}
	s, err := parseSample(string(output), workload)
	s.took = time.Since(start)
	return s, err
}

// parseSample reads "WORKLOAD VALUE UNIT [CPU]".
func parseSample(output, workload string) (s sample, err error) {
	var name string
	if fields, _ := fmt.Sscan(output, &name, &s.value, &s.unit, &s.cpu); fields < 3 || name != workload {
		return sample{}, fmt.Errorf("printed %q, not \"%s VALUE UNIT [CPU]\"", output, workload)
	}
	return s, nil
}
