// Package built tells a test which build of the library make wants it to look at.
package built

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
)

// Without make, these describe the default build.
var (
	Root, _ = filepath.Abs("../..")
	Out     = cmp.Or(os.Getenv("FERN_OUT"), filepath.Join(Root, "build"))
	Gate    = cmp.Or(os.Getenv("FERN_GATE"), "direct")
	Arch    = cmp.Or(os.Getenv("FERN_ARCH"), runtime.GOARCH)
	CC      = cmp.Or(os.Getenv("FERN_CC"), "cc")
	CXX     = cmp.Or(os.Getenv("FERN_CXX"), "c++")
	Run     = os.Getenv("FERN_RUN") // an emulator, or nothing

	Library = filepath.Join(Out, "libfern_task.so")
	Include = filepath.Join(Root, "include")
)

// Try runs a shell script in a folder. The script sees the variables above by their names in upper
// case, and nothing of the make that runs the tests.
func Try(t testing.TB, folder, script string) (output string, err error) {
	ctx, stop := context.WithTimeout(t.Context(), 5*time.Minute)
	defer stop()
	command := exec.CommandContext(ctx, "sh", "-ec", script)
	command.Dir, command.WaitDelay = folder, time.Second
	command.Env = append(os.Environ(), "MAKEFLAGS=", "MAKELEVEL=",
		"ROOT="+Root, "OUT="+Out, "GATE="+Gate, "ARCH="+Arch, "CC="+CC, "CXX="+CXX, "RUN="+Run, "INCLUDE="+Include)
	bytes, err := command.CombinedOutput()
	return strings.TrimSpace(string(bytes)), err
}

// Shell is Try for a script that must succeed.
func Shell(t testing.TB, folder, script string) string {
	t.Helper()
	output, err := Try(t, folder, script)
	if err != nil {
		t.Fatalf("%s\n%v\n%s", script, err, output)
	}
	return output
}

func Write(t testing.TB, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func Read(t testing.TB, path string) string {
	t.Helper()
	bytes, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(bytes)
}
