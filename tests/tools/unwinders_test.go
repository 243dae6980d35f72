//go:build extra

package tools

import (
	"regexp"
	"strings"
	"testing"

	"ferntask/tests/built"
)

const optimised = "-O2 -rdynamic"

// names gives the first group of each match, between spaces.
func names(pattern, text string) string {
	var found []string
	for _, match := range regexp.MustCompile("(?m)"+pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return strings.Join(found, " ")
}

func TestBacktraceEndsAtTheEntry(t *testing.T) {
	output := built.Shell(t, compile(t, "stacks.c", optimised), "./program backtrace")
	if names(`\((\w*)\+`, output) != "innermost middle outermost " || names(`/(libfern_task)[^\n]*\z`, output) == "" {
		t.Fatal(output)
	}
}

const gdbFrame = `^#\d+ +(?:0x\w+ in )?(\w+) \(`

func TestGdb(t *testing.T) {
	folder := compile(t, "stacks.c", optimised)
	built.Shell(t, folder, `make -s -C "$ROOT" install-gdb OUT="$OUT" PREFIX="$PWD"
		mkdir lib && cp "$OUT/libfern_task.so" "lib/$(basename "$(find share/gdb -type f)" -gdb.py)" && ln -s "$PWD"/lib/* lib/libfern_task.so.0`)
	gdb := func(t *testing.T, commands, target string) string {
		output, _ := built.Try(t, folder, `LD_LIBRARY_PATH="$PWD/lib" gdb -nx -batch -iex "set auto-load scripts-directory $PWD/share/gdb/auto-load" \
			-iex "add-auto-load-safe-path $PWD/share" `+commands+" "+target)
		for _, complaint := range []string{"auto-load", "Python Exception", "corrupt", "Backtrace stopped", "?? ("} {
			if strings.Contains(output, complaint) {
				t.Fatal(output)
			}
		}
		return output
	}
	const look = `-ex 'fern tasks' -ex 'echo ====\n' -ex 'fern backtrace 4' -ex 'echo ====\n' -ex 'fern backtrace all' -ex 'echo ====\n' -ex bt -ex 'fern backtrace 99'`
	check := func(t *testing.T, output string) {
		const running, parked = "innermost middle outermost gate_task_entry", "waits_here parked gate_task_entry"
		parts := strings.Split(output, "====")
		mustContain(t, parts[0], `#4 "two\nlines" waits for its event, on thread 1`, "#5 dirty has ended",
			"#6 outermost is running, on thread 1", "#7 parked has not started")
		if names(gdbFrame, parts[1]) != parked || !strings.HasSuffix(names(gdbFrame, parts[3]), running) {
			t.Fatal(output)
		}
		mustContain(t, names(gdbFrame, parts[2]), running, parked)
		mustContain(t, output, "No task has the number '99'")
	}
	t.Run("on a process", func(t *testing.T) { check(t, gdb(t, "-ex run "+look, "--args ./program trap")) })
	t.Run("on a core file", func(t *testing.T) {
		if strings.ContainsAny(built.Read(t, "/proc/sys/kernel/core_pattern"), "|/@") {
			t.Skip("the kernel sends core files elsewhere")
		}
		built.Shell(t, folder, `mkdir dumps && cd dumps && ulimit -c unlimited && ! LD_LIBRARY_PATH="$PWD/../lib" ../program trap`)
		check(t, gdb(t, look, "./program dumps/*"))
	})
	t.Run("from inside the core", func(t *testing.T) {
		output := gdb(t, `-ex 'break waits_here' -ex run -ex "break 'ferntask/core.(*Carrier).WaitEvent'" -ex continue -ex bt`, "--args ./program trap")
		mustContain(t, names(gdbFrame, output), "waits_here parked gate_task_entry")
	})
}

func TestPerf(t *testing.T) {
	for method, flags := range map[string]string{"dwarf": "", "fp": " -fno-omit-frame-pointer"} {
		t.Run(method, func(t *testing.T) {
			folder := compile(t, "stacks.c", optimised+flags)
			if output, err := built.Try(t, folder, "perf stat -e cpu-clock:u true"); err != nil && strings.Contains(output, "perf_event") {
				t.Skip("the kernel lets this user sample nothing")
			}
			samples := built.Shell(t, folder, `perf record -o samples -q -N -B -e cpu-clock:u -F 200 --call-graph `+method+` ./program spin
				perf script -i samples --no-inline -F ip,sym 2>/dev/null`)
			found := 0
			for sample := range strings.SplitSeq(samples, "\n\n") {
				if stack := names(`^\s*\w+ (\S+)`, sample); strings.HasPrefix(stack, "innermost") {
					if found++; stack != "innermost middle outermost gate_task_entry" {
						t.Fatal(sample)
					}
				}
			}
			if found == 0 {
				t.Fatal("no sample is in the task:\n" + samples)
			}
		})
	}
}

func TestCallgrindSeesNoDetour(t *testing.T) {
	output := built.Shell(t, compile(t, "stacks.c", optimised), `valgrind -q --tool=callgrind --callgrind-out-file=profile ./program quiet
		grep -o -e outermost -e sanitized_call profile | sort -u`)
	if output != "outermost" {
		t.Fatal(output)
	}
}
