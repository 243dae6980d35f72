package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// CHECKER_ARCH and CHECKER_CC point the tests at another architecture.
func targetArch() string {
	if arch := os.Getenv("CHECKER_ARCH"); arch != "" {
		return arch
	}
	return runtime.GOARCH
}

const withConstructor = "-ldflags=-E=" + constructorWrapper

func build(t *testing.T, flags ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "library.so")
	command := exec.Command("go", slices.Concat([]string{"build", "-trimpath", "-buildmode=c-shared", "-o", path}, flags, []string{"./testdata/dialect"})...)
	command.Env = append(os.Environ(), "CGO_ENABLED=1", "GOARCH="+targetArch(), "CC="+os.Getenv("CHECKER_CC"))
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return path
}

func open(t *testing.T, path string) *library {
	t.Helper()
	lib, err := openLibrary(path)
	if err != nil {
		t.Fatal(err)
	}
	return lib
}

// An only field names the one architecture on which the code is at fault.
var rejections = map[string]struct {
	why  problem
	only string
}{
	"rejectBoxing":           {why: usesHeap},
	"rejectAppend":           {why: usesHeap},
	"rejectConcatenation":    {why: usesHeap},
	"rejectEscape":           {why: usesHeap},
	"rejectBehindCall":       {why: usesHeap},
	"rejectBehindItab":       {why: usesHeap},
	"rejectBehindFuncValue":  {why: usesHeap},
	"rejectBehindTable":      {why: usesHeap},
	"rejectBehindDictionary": {why: usesHeap},
	"rejectBehindStaticItab": {why: usesHeap},
	"rejectBehindClosure":    {why: usesHeap},
	"rejectMap":              {why: usesMap},
	"rejectGoroutine":        {why: usesGoroutine},
	"rejectChan":             {why: usesChan},
	"rejectMutex":            {why: usesSync},
	"rejectAssertion":        {why: assertsToFace},
	"rejectInterfaceSwitch":  {why: assertsToFace},
	"rejectTimeNow":          {why: usesClock},
	"rejectUnixClose":        {why: entersSyscall},
	"rejectPrint":            {why: needsRuntime},
	"rejectUnixRawSyscall":   {why: reloadsTLS, only: "amd64"},
	"rejectIndexByte":        {why: reloadsTLS, only: "amd64"},
	"init":                   {why: isInitialiser},
	"init.0":                 {why: isInitialiser},
	"rejectComputed":         {why: usesInitialised},
	"rejectHalfComputed":     {why: usesInitialised},
	"rejectSetByInit":        {why: usesInitialised},
	"rejectForeignComputed":  {why: usesInitialised},
	"rejectPageSize":         {why: needsRuntime},
	"rejectBigFrame":         {why: hasBigFrame, only: "arm64"},
	"rejectFloat":            {why: usesFloats},
}

func TestDialect(t *testing.T) {
	path := build(t, withConstructor)
	expectError(t, check(open(t, path)), "main.rejectUnixClose -> golang.org/x/sys/unix.Close -> ")

	lib := open(t, path)
	accepted, rejected := 0, 0
	for _, root := range lib.ownFunctions() {
		name := strings.TrimPrefix(root.name, "main.")
		want, listed := rejections[name]
		if !listed && !strings.HasPrefix(name, "allow") {
			continue
		}
		faults := walk(lib, []*symbol{root})
		if !listed {
			accepted++
			if len(faults) > 0 {
				t.Errorf("%s is rejected: %v", name, faults)
			}
			continue
		}
		rejected++
		found := slices.ContainsFunc(faults, func(f fault) bool { return f.why == want.why && f.path[0] == root.name })
		if found != (want.only == "" || want.only == targetArch()) {
			t.Errorf("%s, looking for %q: got %v", name, want.why, faults)
		}
	}
	if accepted < 18 || rejected != len(rejections) {
		t.Errorf("the library holds %d allowed functions, and %d of %d forbidden ones", accepted, rejected, len(rejections))
	}
}
