// Package samples compiles and runs the code samples in the manual. Each is a complete program that exits with 0.
package samples

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"ferntask/tests/built"
)

// A language's script runs in an empty folder that holds the sample, as sample.SUFFIX.
var languages = map[string]struct{ suffix, script string }{
	"c": {"c", `$CC -O2 -Wall -Wextra -Wno-unused-parameter -Werror -fstack-clash-protection -I"$INCLUDE" sample.c \
		-L"$OUT" -lfern_task -Wl,-rpath,"$OUT" -pthread -o sample
		exec timeout 120 $RUN ./sample`},
	"python": {"py", `exec timeout 120 env ${FERN_PYTHON:-python3} sample.py`},
	// The samples share one build of the crate, so each needs a name of its own.
	"rust": {"rs", `printf '[package]\nname = "sample%s"\nedition = "2024"\n[[bin]]\nname = "sample%s"\npath = "sample.rs"\n' $$ $$ >Cargo.toml
		printf '[dependencies]\nfern-task = { path = "%s/bindings/rust" }\n' "$ROOT" >>Cargo.toml
		cargo build --quiet --target-dir "$OUT/samples"
		mv "$OUT/samples/debug/sample$$" sample
		exec timeout 120 ./sample`},
}

// The bindings' own tests run these, and check more than the exit status.
var testedElsewhere = map[string]string{"docs/python.md": "python", "docs/rust.md": "rust"}

var fence = regexp.MustCompile("(?ms)^ *```(\\w*)[^\n]*\n(.*?)^ *```$")

type sample struct {
	language, code string
	line           int
}

func samplesIn(page string) (samples []sample) {
	for _, at := range fence.FindAllStringSubmatchIndex(page, -1) {
		if language := page[at[2]:at[3]]; languages[language].script != "" {
			samples = append(samples, sample{language, page[at[4]:at[5]], 1 + strings.Count(page[:at[0]], "\n")})
		}
	}
	return samples
}

func (s sample) run(t *testing.T) (output string, err error) {
	folder, language := t.TempDir(), languages[s.language]
	built.Write(t, filepath.Join(folder, "sample."+language.suffix), s.code)
	return built.Try(t, folder, language.script)
}

func TestSamples(t *testing.T) {
	count := 0
	for path := range strings.FieldsSeq(built.Shell(t, built.Root, `find . -maxdepth 1 -name README.md; find docs -name '*.md'`)) {
		for _, s := range samplesIn(built.Read(t, filepath.Join(built.Root, path))) {
			if testedElsewhere[path] == s.language {
				continue
			}
			count++
			t.Run(fmt.Sprintf("%s/%s:%d", s.language, filepath.Base(path), s.line), func(t *testing.T) {
				t.Parallel()
				if output, err := s.run(t); err != nil {
					t.Errorf("%v\n%s", err, output)
				}
			})
		}
	}
	if count == 0 {
		t.Error("the manual has no samples")
	}
}

func TestABrokenSampleFails(t *testing.T) {
	samples := samplesIn("```text\nnot code\n```\n\n```c\nint main(void) { return 1; }\n```\n```c\nnot C\n```\n")
	if len(samples) != 2 || samples[0].line != 5 {
		t.Fatalf("found %v", samples)
	}
	for _, s := range samples {
		if _, err := s.run(t); err == nil {
			t.Errorf("%q passed", s.code)
		}
	}
}
