//go:build extra

package packaging

import (
	"strings"
	"testing"

	"ferntask/tests/built"
)

func TestPkgConfig(t *testing.T) {
	folder := installed(t)
	flags := built.Shell(t, folder, `export PKG_CONFIG_PATH="$PWD/prefix/lib/pkgconfig"
		pkg-config --atleast-version=0.1 fern_task
		$CC program.c $(pkg-config --cflags --libs fern_task) -o shared
		$CC program.c -Wl,-Bstatic $(pkg-config --static --cflags --libs fern_task) -Wl,-Bdynamic -o static
		pkg-config --cflags fern_task`)
	if !strings.Contains(flags, "-fstack-clash-protection") {
		t.Errorf("the flags are %s", flags)
	}
	expectPrograms(t, folder)
}

func TestCMake(t *testing.T) {
	folder := installed(t)
	commands := built.Shell(t, folder, `cmake -B build -DCMAKE_PREFIX_PATH="$PWD/prefix" >/dev/null; cmake --build build --verbose`)
	if strings.Count(commands, "-fstack-clash-protection") < 2 {
		t.Errorf("a program is compiled without -fstack-clash-protection:\n%s", commands)
	}
	expectPrograms(t, folder+"/build")
}
