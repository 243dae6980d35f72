//go:build explore

// Package planted shows that the interleaving tests can fail: it plants bugs in each protocol, and
// expects each to be caught. The bugs exist only in an overlay, where the environment turns one on.
package planted

import (
	"encoding/json"
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// A plot holds the changed sources, by path from the module's root.
type plot map[string]string

const root = "../.."

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (p plot) plant(b bug) error {
	source, changed := p[b.file]
	if !changed {
		source = string(must(os.ReadFile(filepath.Join(root, b.file))))
	}
	file := must(parser.ParseFile(token.NewFileSet(), b.file, source, 0))
	for _, declaration := range file.Decls {
		fn, isFunction := declaration.(*ast.FuncDecl)
		if !isFunction || fn.Name.Name != b.function {
			continue
		}
		from, to := fn.Body.Pos()-file.FileStart, fn.Body.End()-file.FileStart
		if n := strings.Count(source[from:to], b.text); n != 1 {
			return fmt.Errorf("%s in %s has %q %d times", b.function, b.file, b.text, n)
		}
		planted := strings.NewReplacer("$", b.text, "BUG", fmt.Sprintf("(plantedBug == %q)", b.name)).Replace(b.becomes)
		p[b.file] = source[:from] + strings.Replace(source[from:to], b.text, planted, 1) + source[to:]
		p[filepath.Join(filepath.Dir(b.file), "planted.go")] = fmt.Sprintf("package %s\nimport \"os\"\nvar plantedBug = os.Getenv(\"PLANTED_BUG\")", file.Name)
		return nil
	}
	return fmt.Errorf("%s has no function %s", b.file, b.function)
}

// build gives a folder with the test programs of the packages.
func (p plot) build(t *testing.T, flagsAndPackages ...string) string {
	folder, replace := t.TempDir(), map[string]string{}
	write := func(name string, contents []byte) string {
		path := filepath.Join(folder, name)
		if err := os.WriteFile(path, contents, 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	for path, source := range p {
		replace[path] = write(strings.ReplaceAll(path, "/", "_"), []byte(source))
	}
	overlay := write("overlay.json", must(json.Marshal(map[string]any{"Replace": replace})))
	build := exec.Command("go", append([]string{"test", "-c", "-vet=off", "-tags=explore", "-overlay", overlay, "-o", folder}, flagsAndPackages...)...)
	build.Dir = root
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v:\n%s", err, output)
	}
	return folder
}

var verdict = regexp.MustCompile(`(?s)explore: (seed \d+).*?(panic: [^\n]*|DATA RACE|_test.go:\d+: [^\n]*)`)

// expectCaught allows far more runs than a bug needs, as any change to the code deals new orders.
func expectCaught(t *testing.T, bugs []bug, flagsAndPackages ...string) {
	p := plot{}
	for _, b := range bugs {
		if err := p.plant(b); err != nil {
			t.Errorf("%q no longer applies: %v", b.name, err)
		}
	}
	if t.Failed() {
		return
	}
	folder := p.build(t, flagsAndPackages...)
	for _, b := range bugs {
		t.Run(b.name, func(t *testing.T) {
			t.Parallel()
			program := "core.test"
			if b.file == biased {
				program = "lock.test"
			}
			test := exec.Command(filepath.Join(folder, program), "-test.run="+b.caughtBy, "-explore.percent="+*percent)
			test.Env = append(os.Environ(), "PLANTED_BUG="+b.name)
			output, err := test.CombinedOutput()
			caught := verdict.FindSubmatch(output)
			if err == nil || caught == nil {
				t.Fatalf("%s did not catch it:\n%s", b.caughtBy, output)
			}
			t.Logf("%s, %s: %.60s", b.name, caught[1], caught[2])
		})
	}
}

var percent = flag.String("percent", "5000", "passed on as -explore.percent")

func TestEachBugIsCaught(t *testing.T) { expectCaught(t, bugs, "./core", "./internal/lock") }

func TestEachUnorderedAccessIsCaught(t *testing.T) { expectCaught(t, plainAccesses, "-race", "./core") }

func TestABugThatNoLongerAppliesIsAnError(t *testing.T) {
	for _, b := range []bug{{file: biased, function: "revoke", text: "no such text"}, {file: biased, function: "noSuchFunction"}} {
		if (plot{}).plant(b) == nil {
			t.Errorf("%+v was planted", b)
		}
	}
}
