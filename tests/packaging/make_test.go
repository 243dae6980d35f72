package packaging

import (
	"strings"
	"testing"

	"ferntask/tests/built"
)

func TestASecondMakeDoesNothing(t *testing.T) {
	built.Shell(t, built.Root, `make -s OUT="$OUT" all static; make -q OUT="$OUT" all static`)
}

func TestMissingGoIsExplained(t *testing.T) {
	output, err := built.Try(t, t.TempDir(), `make -C "$ROOT" OUT="$PWD" GO="$PWD/go"`)
	if err == nil || !strings.Contains(output, "is built with Go 1.") {
		t.Errorf("%v: %s", err, output)
	}
}

func TestABuildFromACopyOfTheSource(t *testing.T) {
	if built.Gate != "direct" {
		t.Skip("only the direct build is checked")
	}
	folder := t.TempDir()
	const build, list = `make -s -k -j2 -C source OUT="$PWD/out" all static`, `find source -printf '%p %T@\n' | sort`
	before := built.Shell(t, folder, `mkdir source
		(cd "$ROOT" && tar c Makefile go.mod go.sum mk/library.mk include capi core reactor stacks internal) | tar x -C source
		`+list)
	built.Shell(t, folder, build+`; test -f out/libfern_task.so; test -f out/libfern_task.a`)
	if built.Shell(t, folder, list) != before {
		t.Error("the build wrote outside OUT")
	}

	built.Write(t, folder+"/source/capi/fault.go", "package main\n\nvar leaked *int\n\nfunc init() { leaked = new(int) }\n")
	output, err := built.Try(t, folder, build)
	if err == nil || strings.Count(output, "is an initialiser") != 2 {
		t.Errorf("the checker did not fail both builds: %v\n%s", err, output)
	}
	if left := built.Shell(t, folder, `find out -name '*fern_task.[as]*'`); left != "" {
		t.Errorf("a failed check left %s", left)
	}
}
