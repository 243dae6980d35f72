package abi

import (
	"debug/dwarf"
	"debug/elf"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"ferntask/tests/built"
)

func submatches(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

func declaredFunctions(t *testing.T, include string) []string {
	names := submatches(`\b(fern_\w+)\(`, built.Shell(t, include, `$CC -E -P fern_task.h`))
	if !slices.Contains(names, "fern_spawn") {
		t.Fatalf("the header declares only %v", names)
	}
	return slices.Sorted(slices.Values(names))
}

// describeHeader gives a line for each function, type, field and constant, as the compiler sees them.
func describeHeader(t *testing.T, include string) []string {
	lines := submatches(`(?m)^#(define FERN_\w+ .+)$`, built.Shell(t, include, `$CC -E -dM fern_task.h`))
	lines = slices.DeleteFunc(lines, regexp.MustCompile(`^define FERN_VERSION_(MINOR|PATCH) `).MatchString)

	folder, source := t.TempDir(), fmt.Sprintf("#include %q\n", filepath.Join(include, "fern_task.h"))
	for _, name := range declaredFunctions(t, include) {
		source += fmt.Sprintf("typedef __typeof__(%s) function_%[1]s;\n", name)
	}
	built.Write(t, filepath.Join(folder, "types.c"), source)
	built.Shell(t, folder, `$CC -g -fno-eliminate-unused-debug-types -shared -fPIC types.c -o types.so`)
	data, err := openELF(t, filepath.Join(folder, "types.so")).DWARF()
	if err != nil {
		t.Fatal(err)
	}
	for reader := data.Reader(); ; {
		entry, err := reader.Next()
		if err != nil {
			t.Fatal(err)
		}
		if entry == nil {
			return lines
		}
		name, _ := entry.Val(dwarf.AttrName).(string)
		switch {
		case entry.Tag == dwarf.TagEnumerator && strings.HasPrefix(name, "FERN_"):
			lines = append(lines, fmt.Sprintf("constant %s = %v", name, entry.Val(dwarf.AttrConstValue)))
		case entry.Tag == dwarf.TagTypedef && strings.Contains(name, "fern_"):
			named, err := data.Type(entry.Offset)
			if err != nil {
				t.Fatal(err)
			}
			lines = append(lines, describeType(name, named.(*dwarf.TypedefType).Type)...)
		}
	}
}

func describeType(name string, t dwarf.Type) []string {
	if function, ok := strings.CutPrefix(name, "function_"); ok {
		return []string{fmt.Sprintf("function %s: %v", function, t)}
	}
	record, ok := t.(*dwarf.StructType)
	if !ok {
		return []string{fmt.Sprintf("type %s: %v", name, t)}
	}
	lines := []string{fmt.Sprintf("type %s: %d bytes", name, record.Size())}
	for _, field := range record.Field {
		lines = append(lines, fmt.Sprintf("type %s +%03d: %s %v", name, field.ByteOffset, field.Name, field.Type))
	}
	return lines
}

func openELF(t *testing.T, path string) *elf.File {
	file, err := elf.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { file.Close() })
	return file
}

// exportedSymbols leaves out the absolute symbol that names each version.
func exportedSymbols(t *testing.T) []elf.Symbol {
	symbols, err := openELF(t, built.Library).DynamicSymbols()
	if err != nil {
		t.Fatal(err)
	}
	return slices.DeleteFunc(symbols, func(s elf.Symbol) bool {
		return s.Section == elf.SHN_UNDEF || s.Section == elf.SHN_ABS || elf.ST_BIND(s.Info) == elf.STB_LOCAL
	})
}

func describeLibrary(t *testing.T) (lines []string) {
	soname, err := openELF(t, built.Library).DynString(elf.DT_SONAME)
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range exportedSymbols(t) {
		lines = append(lines, fmt.Sprintf("symbol %s@%s", s.Name, s.Version))
	}
	return append(lines, "soname "+strings.Join(soname, " "))
}
