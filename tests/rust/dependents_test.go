// Package rust builds crates outside the checkout that depend on fern-task, in each way that it can be had.
package rust

import (
	"path/filepath"
	"strings"
	"testing"

	"ferntask/tests/built"
)

// snapshot commits the work tree to a repository of its own, so that uncommitted changes are tested too.
func snapshot(t *testing.T) string {
	folder := t.TempDir()
	built.Shell(t, folder, `(cd "$ROOT" && tar -c --exclude=target Makefile go.* mk include capi core reactor stacks internal bindings/rust) | tar -x
		git init -q && git add . && git -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false commit -qm snapshot`)
	return folder
}

// dependent makes a crate whose programs are the examples. Its path has a space, as a user's may.
func dependent(t *testing.T, source string) string {
	folder := filepath.Join(t.TempDir(), "my crate")
	built.Shell(t, filepath.Dir(folder), `mkdir -p "my crate/src/bin" && cp "$ROOT"/bindings/rust/examples/*.rs "my crate/src/bin"`)
	built.Write(t, filepath.Join(folder, "Cargo.toml"),
		"[package]\nname = \"dependent\"\nedition = \"2024\"\n[dependencies]\nfern-task = { "+source+" }\n")
	return folder
}

// Cargo's home is the crate's own, so that no checkout is left in the user's.
const cargo = `unset CARGO_TARGET_DIR LD_LIBRARY_PATH; export CARGO_HOME="$PWD/home" PKG_CONFIG_LIBDIR=/nonexistent PKG_CONFIG_PATH=
`

func runsTheExamples(t *testing.T, folder, settings string) {
	t.Helper()
	built.Shell(t, folder, cargo+settings+" cargo build --quiet")
	for example, want := range map[string]string{
		"frames":   "jpeg:0\njpeg:1\njpeg:2\njpeg:3",
		"pipeline": "producer first: 5050\nconsumer first: 5050",
		"edge":     "all: slow\nall: quick\nfirst: ", // on a loaded machine either may win
	} {
		if got := built.Shell(t, folder, "env -i target/debug/"+example); !strings.HasPrefix(got, want) {
			t.Errorf("%s printed:\n%s\nwant:\n%s", example, got, want)
		}
	}
}

func TestByGitURL(t *testing.T) {
	t.Parallel()
	runsTheExamples(t, dependent(t, `git = "file://`+snapshot(t)+`"`), "")
}

func TestFromThePackage(t *testing.T) {
	t.Parallel()
	repository, unpacked := snapshot(t), t.TempDir()
	built.Shell(t, repository, `cargo package --quiet --no-verify --manifest-path bindings/rust/Cargo.toml --target-dir target
		tar -xf target/package/*.crate --strip-components=1 -C "`+unpacked+`"
		rm -rf ./*`)
	runsTheExamples(t, dependent(t, `path = "`+unpacked+`"`), "")
}

func TestByPathWithoutGo(t *testing.T) {
	t.Parallel()
	folder, prefix := dependent(t, `path = "`+built.Root+`/bindings/rust"`), t.TempDir()
	output, err := built.Try(t, folder, cargo+"GO=/nonexistent/go cargo build")
	if err == nil || !strings.Contains(output, "Install Go") {
		t.Errorf("a missing Go gave %v:\n%s", err, output)
	}
	built.Shell(t, built.Root, `make install OUT="$OUT" GATE="$GATE" PREFIX="`+prefix+`"`)
	runsTheExamples(t, folder, `GO=/nonexistent/go PKG_CONFIG_PATH="`+prefix+`/lib/pkgconfig"`)
}
