// Package abi holds the built library and the header against each other, and against baseline.txt.
package abi

import (
	"flag"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"ferntask/tests/built"
)

var update = flag.Bool("update", false, "rewrite baseline.txt")

func differences(before, after []string) string {
	var lines []string
	for _, line := range slices.Sorted(slices.Values(slices.Concat(before, after))) {
		if !slices.Contains(after, line) {
			lines = append(lines, "- "+line)
		} else if !slices.Contains(before, line) {
			lines = append(lines, "+ "+line)
		}
	}
	return strings.Join(lines, "\n")
}

func TestABIMatchesTheBaseline(t *testing.T) {
	now := slices.Sorted(slices.Values(slices.Concat(describeHeader(t, built.Include), describeLibrary(t))))
	if *update {
		built.Write(t, "baseline.txt", strings.Join(now, "\n")+"\n")
	}
	baseline := strings.Split(strings.TrimSpace(built.Read(t, "baseline.txt")), "\n")
	if changed := differences(baseline, now); changed != "" {
		t.Errorf("The ABI has changed. A line that is gone can break programs that are already built.\n"+
			"If the change is meant, run `make abi-baseline`.\n%s", changed)
	}
}

func TestEachKindOfChangeIsSeen(t *testing.T) {
	header, before := built.Read(t, filepath.Join(built.Include, "fern_task.h")), describeHeader(t, built.Include)
	for _, change := range []struct{ from, to, want string }{
		{"FERN_CLOSED = -4099", "FERN_CLOSED = -4199", "- constant FERN_CLOSED = -4099"},
		{"FERN_INLINE_ARG_SIZE 32", "FERN_INLINE_ARG_SIZE 48", "- define FERN_INLINE_ARG_SIZE 32"},
		{"uint32_t kind;", "uint64_t kind;", "- type fern_case: 24 bytes"},
		{"int64_t step; int64_t argument;", "int64_t argument; int64_t step;", "- type fern_order +008: step"},
		{"typedef int32_t fern_status", "typedef int64_t fern_status", "- type fern_status: int32_t"},
		{"(*fern_drop_fn)(void *frame)", "(*fern_drop_fn)(int frame)", "- type fern_drop_fn"},
		{"fern_sleep(fern_nanos duration)", "fern_sleep(int duration)", "- function fern_sleep"},
		{"fern_status fern_yield(void);", "", "- function fern_yield"},
	} {
		folder := t.TempDir()
		built.Write(t, filepath.Join(folder, "fern_task.h"), strings.Replace(header, change.from, change.to, 1))
		if got := differences(before, describeHeader(t, folder)); !strings.Contains(got, change.want) {
			t.Errorf("changing %q gave:\n%s", change.from, got)
		}
	}
}
