// Package packaging builds and installs the library as a user or a packager would.
package packaging

import (
	"strings"
	"testing"

	"ferntask/tests/built"
)

// installed gives a folder outside the checkout that holds testdata's files, and the library under prefix/.
// It is staged with DESTDIR first, so a staging path that leaks into a file breaks the tests.
func installed(t *testing.T) string {
	folder := t.TempDir()
	built.Shell(t, folder, `make -s -C "$ROOT" install OUT="$OUT" PREFIX="$PWD/prefix" DESTDIR="$PWD/stage"
		mv "stage$PWD/prefix" . && rm -r stage && cp "$ROOT"/tests/packaging/testdata/* .`)
	return folder
}

// expectPrograms runs the programs named shared and static.
func expectPrograms(t *testing.T, folder string) {
	t.Helper()
	for name, needsLibrary := range map[string]bool{"shared": true, "static": false} {
		if got := built.Shell(t, folder, `$RUN ./`+name); got != "42" {
			t.Errorf("%s printed %q", name, got)
		}
		if dynamic := built.Shell(t, folder, `readelf -d `+name); strings.Contains(dynamic, "[libfern_task.so.0]") != needsLibrary {
			t.Errorf("%s is linked the other way:\n%s", name, dynamic)
		}
	}
}

func TestProgramsLinkAgainstTheInstalledLibraries(t *testing.T) {
	folder := installed(t)
	built.Shell(t, folder, `$CC -Iprefix/include program.c -Lprefix/lib -lfern_task -Wl,-rpath,"$PWD/prefix/lib" -o shared
		$CC -Iprefix/include program.c prefix/lib/libfern_task.a -pthread -ldl -Wl,--gc-sections,--fatal-warnings -o static`)
	expectPrograms(t, folder)

	for symbol := range strings.Lines(built.Shell(t, folder, `readelf -sW prefix/lib/libfern_task.a | awk '($5 == "GLOBAL" || $5 == "WEAK") && $7 != "UND" { print $8 }'`)) {
		if !strings.HasPrefix(symbol, "fern_") {
			t.Errorf("the static library defines %s", symbol)
		}
	}
}
