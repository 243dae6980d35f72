package abi

import (
	"debug/elf"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/ebitengine/purego"

	"ferntask/tests/built"
)

func TestExportsAreExactlyTheHeadersFunctions(t *testing.T) {
	var exported []string
	for _, s := range exportedSymbols(t) {
		exported = append(exported, s.Name)
		if elf.ST_TYPE(s.Info) != elf.STT_FUNC || !strings.HasPrefix(s.Version, "FERN_") {
			t.Errorf("%s is a %v of version %q", s.Name, elf.ST_TYPE(s.Info), s.Version)
		}
	}
	if wrong := differences(declaredFunctions(t, built.Include), exported); wrong != "" {
		t.Errorf("declared only (-), exported only (+):\n%s", wrong)
	}
}

func TestAnFFIReachesEveryFunction(t *testing.T) {
	if built.Arch != runtime.GOARCH || built.Gate != "direct" {
		t.Skip("a Go program loads only its own architecture, and no second Go runtime")
	}
	library, err := purego.Dlopen(built.Library, purego.RTLD_NOW)
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range declaredFunctions(t, built.Include) {
		if _, err := purego.Dlsym(library, name); err != nil {
			t.Error(err)
		}
	}
	var version, yield func() int32
	purego.RegisterLibFunc(&version, library, "fern_version")
	purego.RegisterLibFunc(&yield, library, "fern_yield")
	built.Shell(t, built.Include, fmt.Sprintf(
		`echo '_Static_assert(FERN_VERSION == %d, "fern_version differs");' | $CC -include fern_task.h -fsyntax-only -x c -`, version()))
	if status := yield(); status != 0 {
		t.Errorf("fern_yield gave %d", status)
	}
}

func TestTheLibraryStaysLoadedAndClaimsNoProtectionThatItLacks(t *testing.T) {
	file := openELF(t, built.Library)
	if flags, _ := file.DynValue(elf.DT_FLAGS_1); len(flags) != 1 || elf.DynFlag1(flags[0])&elf.DF_1_NODELETE == 0 {
		t.Errorf("DT_FLAGS_1 is %x, without NODELETE", flags)
	}
	if !slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_GNU_STACK && p.Flags&elf.PF_X == 0 }) {
		t.Error("the stack is executable")
	}
	notes := built.Shell(t, ".", `readelf -n "$OUT/libfern_task.so"`)
	if claims := submatches(`\b(IBT|SHSTK|BTI|GCS)\b`, notes); claims != nil {
		t.Errorf("the library claims %v", claims)
	}
}

func TestTheHeaderIsPedanticCAndCxx(t *testing.T) {
	const program = `#include <fern_task.h>
#include <fern_task.h>
int main(void) {
  fern_outcome outcome = {FERN_OK, 0};
  FERN_CONCURRENT(scope, &outcome) { fern_scope_cancel(scope); }
  return outcome.status + (FERN_FOREVER < FERN_SECOND) + (fern_version() < FERN_VERSION);
}
`
	folder := t.TempDir()
	built.Write(t, folder+"/program", program)
	for _, compiler := range []string{"$CC -x c -std=c99 -Wstrict-prototypes", "$CXX -x c++ -std=c++17"} {
		built.Shell(t, folder, compiler+` -Wall -Wextra -pedantic -Werror -I"$INCLUDE" program -L"$OUT" -lfern_task -o linked`)
	}
}
