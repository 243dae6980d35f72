// Package layers holds the library's imports to its layers, whatever a file's build tags.
package layers

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"
)

// What a folder may import of this module, and whether it may import unsafe and C. The first match applies.
// The step driver and the reactor stay clear of stacks and C, so that they build for WebAssembly.
var layers = []struct {
	folder string
	may    []string
}{
	{"capi", []string{"capi", "core", "reactor", "stacks", "internal", "unsafe", "C"}},
	{"core/steps", []string{"reactor", "internal"}},
	{"core", []string{"core", "reactor", "stacks", "internal"}},
	{"reactor", []string{"reactor", "internal"}},
	{"stacks/gate", []string{"C"}},
	{"stacks", []string{"stacks", "internal", "unsafe"}},
	{"internal", []string{"internal", "unsafe"}},
}

func within(path, folder string) bool { return strings.HasPrefix(path+"/", folder+"/") }

func breaches(t *testing.T, tree fs.FS) (found []string, files int) {
	seen := map[string]bool{}
	for _, layer := range layers {
		err := fs.WalkDir(tree, layer.folder, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || seen[path] || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") || strings.Contains(path, "/testdata/") {
				return err
			}
			seen[path] = true
			for _, imported := range importsOf(t, tree, path) {
				target, isOurs := strings.CutPrefix(imported, "ferntask/")
				isRuled := isOurs || target == "unsafe" || target == "C"
				if isRuled && !slices.ContainsFunc(layer.may, func(folder string) bool { return within(target, folder) }) {
					found = append(found, path+" imports "+imported)
				}
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return found, len(seen)
}

func importsOf(t *testing.T, tree fs.FS, path string) (imports []string) {
	source, err := fs.ReadFile(tree, path)
	if err != nil {
		t.Fatal(err)
	}
	file, err := parser.ParseFile(token.NewFileSet(), path, source, parser.ImportsOnly)
	if err != nil {
		t.Fatal(err)
	}
	for _, spec := range file.Imports {
		imported, _ := strconv.Unquote(spec.Path.Value) // the parser has checked it
		imports = append(imports, imported)
	}
	return imports
}

func TestImportsFollowTheLayers(t *testing.T) {
	found, files := breaches(t, os.DirFS("../.."))
	if len(found) > 0 || files == 0 {
		t.Errorf("in %d files:\n%s", files, strings.Join(found, "\n"))
	}
}

func TestEachBreachIsFound(t *testing.T) {
	tree, want := fstest.MapFS{}, []string{
		"capi/a.go imports ferntask/tests/built",
		"core/steps/a.go imports ferntask/stacks",
		"core/a.go imports unsafe",
		"reactor/a.go imports ferntask/core/steps",
		"stacks/gate/a.go imports ferntask/core",
		"stacks/a.go imports C",
		"internal/sys/a.go imports ferntask/reactor",
	}
	for _, breach := range want {
		path, imported, _ := strings.Cut(breach, " imports ")
		tree[path] = &fstest.MapFile{Data: []byte("package p; import (\"math\"; " + strconv.Quote(imported) + ")")}
	}
	if found, _ := breaches(t, tree); !slices.Equal(found, want) {
		t.Errorf("found %q", found)
	}
}
