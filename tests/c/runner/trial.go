package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// A trial is one case, at one number of carriers, with one kind of caller.
type trial struct {
	program, name, caller     string
	carriers                  int
	timeout                   time.Duration
	notEmulated, dies, prints string
}

type verdict int

const (
	passed verdict = iota
	failed
	skipped
)

const skipStatus = 77

// callers is in the order of the bits HOST and TASK of harness.h.
var callers = []string{"host", "task"}

func (t trial) label() string {
	return fmt.Sprintf("%s/%s carriers=%d %s", filepath.Base(t.program), t.name, t.carriers, t.caller)
}

func command(ctx context.Context, program string, arguments ...string) *exec.Cmd {
	words := append(append(strings.Fields(*emulator), program), arguments...)
	return exec.CommandContext(ctx, words[0], words[1:]...)
}

// listTrials expands the lines that list_cases in harness/main.c prints. A field may hold a newline.
func listTrials(program string) ([]trial, error) {
	list := command(context.Background(), program)
	list.Stderr = os.Stderr
	listing, err := list.Output()
	if err != nil {
		return nil, err
	}
	var trials []trial
	for row := range slices.Chunk(strings.Split(string(listing), "\t"), 8) {
		if len(row) < 8 {
			break // the last line's end
		}
		var carrierSet, callerSet, seconds uint
		if _, err := fmt.Sscan(strings.Join(row[1:4], " "), &carrierSet, &callerSet, &seconds); err != nil {
			return nil, err
		}
		if row[4] != "" && row[4] != *gate {
			continue
		}
		for carriers := 0; carrierSet>>carriers != 0; carriers++ {
			for bit, caller := range callers {
				if carrierSet>>carriers&1 != 0 && callerSet>>bit&1 != 0 {
					trials = append(trials, trial{program, strings.TrimSpace(row[0]), caller, carriers,
						time.Duration(seconds) * time.Second, row[5], row[6], row[7]})
				}
			}
		}
	}
	return trials, nil
}

// run returns the verdict, and what explains it.
func (t trial) run() (verdict, string) {
	if *emulator != "" && t.notEmulated != "" {
		return skipped, t.notEmulated
	}
	scratch, err := os.MkdirTemp("", "fern")
	if err != nil {
		return failed, err.Error()
	}
	defer os.RemoveAll(scratch)
	ctx, cancel := context.WithTimeout(context.Background(), t.timeout)
	defer cancel()
	process := command(ctx, t.program, t.name, t.caller)
	process.Env = append(os.Environ(), "FERN_CARRIERS="+strconv.Itoa(t.carriers), "TMPDIR="+scratch,
		"TEST_GATE="+*gate, "TEST_EMULATOR="+*emulator, "TEST_OUT="+*out)
	// A group of its own, so that a timeout also ends what the case started.
	process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	process.Cancel = func() error { return syscall.Kill(-process.Process.Pid, syscall.SIGKILL) }
	process.WaitDelay = 5 * time.Second
	printed, err := process.CombinedOutput()
	output := string(printed)
	switch {
	case ctx.Err() != nil:
		return failed, fmt.Sprintf("%stimed out after %v", output, t.timeout)
	case process.ProcessState.ExitCode() == skipStatus:
		return skipped, output
	case t.dies == "" && err != nil:
		return failed, output + err.Error()
	case t.dies != "" && (err == nil || process.ProcessState == nil || process.ProcessState.Exited()):
		return failed, fmt.Sprintf("%swanted death by a signal, got %v", output, process.ProcessState)
	}
	for _, text := range []string{t.dies, t.prints} {
		if !strings.Contains(output, text) {
			return failed, fmt.Sprintf("%sdid not print: %s", output, text)
		}
	}
	return passed, ""
}
