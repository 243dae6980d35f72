//go:build extra

// Package tools runs programs that use the ordinary build under the real sanitizers, Valgrind, gdb and perf.
package tools

import (
	"fmt"
	"strings"
	"testing"

	"ferntask/tests/built"
)

// compile builds a program of testdata as ./program in a new folder.
func compile(t *testing.T, source, flags string) (folder string) {
	compiler := "$CC"
	if strings.HasSuffix(source, ".cc") {
		compiler = "$CXX -std=gnu++20"
	}
	folder = t.TempDir()
	built.Shell(t, folder, fmt.Sprintf(`%s -g -Wall -Wextra -Werror -Wno-missing-field-initializers -pthread %s -I"$INCLUDE" \
		"$ROOT/tests/tools/testdata/%s" -o program -L"$OUT" -lfern_task -Wl,-rpath,"$OUT"`, compiler, flags, source))
	return folder
}

func mustContain(t *testing.T, output string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(output, part) {
			t.Fatalf("%q is missing from:\n%s", part, output)
		}
	}
}

var correctPrograms = []string{"crowd", "hand_overs", "exit_with_live_tasks", "exit_from_a_task", "fork_with_live_tasks"}

type reports map[string]string // by scenario

const leak = "4321 byte(s) leaked in 1 allocation"

var checkers = []struct {
	name, flags, launcher string
	tasks                 int
	finds                 reports
}{
	{"ASan", "-fsanitize=address", "ASAN_OPTIONS=detect_stack_use_after_return=1", 10_000, reports{
		"stack_buffer_overflow":   "stack-buffer-overflow",
		"use_after_return":        "stack-use-after-return",
		"use_after_free":          "heap-use-after-free",
		"send_after_free":         "heap-use-after-free",
		"receive_into_too_little": "heap-buffer-overflow",
		"leak_on_a_stack":         leak,
		"leak_of_a_result":        leak,
		"leak_of_an_item":         leak,
	}},
	{"ASanOnRealStacks", "-fsanitize=address", "ASAN_OPTIONS=detect_stack_use_after_return=0", 1000, reports{
		"stack_buffer_overflow": "stack-buffer-overflow",
		"leak_on_a_stack":       leak,
	}},
	// Its fast unwinder stays on the thread's stack, and GCC 12 reports no block whose caller is unknown.
	{"LSan", "-fsanitize=leak", "LSAN_OPTIONS=fast_unwind_on_malloc=0", 10_000, reports{
		"leak_on_a_stack":  leak,
		"leak_of_a_result": leak,
		"leak_of_an_item":  leak,
	}},
	// Older versions of TSan cannot start under the address randomisation of newer kernels.
	{"TSan", "-fsanitize=thread", "TSAN_OPTIONS=atexit_sleep_ms=0 setarch -R", 10_000, reports{
		"race_despite_other_objects": "data race",
		"race_between_senders":       "data race",
		"race_after_a_failed_try":    "data race",
		"race_on_an_item":            "data race",
		"race_in_a_crowd":            "data race",
		"use_after_free":             "heap-use-after-free",
	}},
	{"Valgrind", "", "valgrind -q --error-exitcode=1 --fair-sched=yes --leak-check=full", 1000, reports{
		"use_after_free":         "Invalid write of size 1",
		"send_after_free":        "Unaddressable byte",
		"uninitialised_variable": "depends on uninitialised value",
		"leak_on_a_stack":        "4,321 bytes in 1 blocks are definitely lost",
	}},
}

func TestCheckers(t *testing.T) {
	for _, checker := range checkers {
		t.Run(checker.name, func(t *testing.T) {
			t.Parallel()
			run := func(t *testing.T, folder, scenario string) (string, error) {
				return built.Try(t, folder, fmt.Sprintf("exec timeout 100 env FERN_CARRIERS=3 %s ./program %s %d", checker.launcher, scenario, checker.tasks))
			}
			correct := compile(t, "correct.cc", checker.flags)
			for _, scenario := range correctPrograms {
				t.Run("is silent on "+scenario, func(t *testing.T) {
					if output, err := run(t, correct, scenario); err != nil || output != "finished" {
						t.Fatalf("%v\n%.5000s", err, output)
					}
				})
			}
			buggy := compile(t, "buggy.cc", checker.flags)
			for scenario, report := range checker.finds {
				t.Run("finds "+scenario, func(t *testing.T) {
					output, err := run(t, buggy, scenario)
					if mustContain(t, output, report, "planted_"); err == nil {
						t.Fatal("it exited with 0")
					}
				})
			}
		})
	}
}
