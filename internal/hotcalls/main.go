// Command hotcalls prints a profile in which every call of the listed functions is hot, so that the
// compiler inlines them past its usual budget. A recorded profile names calls by line, and so goes
// stale with each edit; this one is made from the source at each build.
//
//	hotcalls core/hot.txt core reactor
package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

func main() {
	if len(os.Args) < 3 {
		log.Fatal("usage: hotcalls list.txt package...")
	}
	text, _, err := profile(os.Args[1], ".", os.Args[2:])
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(text)
}

// profile covers some packages of the module at root. It also gives the listed names that nothing calls.
func profile(list, root string, packages []string) (text string, unused []string, err error) {
	hot, err := readList(list)
	if err != nil {
		return "", nil, err
	}
	positions := token.NewFileSet()
	symbols := map[*ast.FuncDecl]string{}
	for _, folder := range packages {
		functions, err := parseFunctions(positions, filepath.Join(root, folder))
		if err != nil {
			return "", nil, err
		}
		for _, f := range functions {
			symbols[f] = symbol("ferntask/"+folder, f)
		}
	}
	// Calls are matched by name alone. The compiler ignores an edge that is not in the code.
	declared := map[string][]*ast.FuncDecl{}
	for f := range symbols {
		if hot[f.Name.Name] {
			declared[f.Name.Name] = append(declared[f.Name.Name], f)
		}
	}
	edges := map[string]bool{}
	for caller := range symbols {
		// A call in an inlined body counts as the caller's, at its distance from the caller's first line.
		bodies := []*ast.FuncDecl{caller}
		for i := 0; i < len(bodies); i++ {
			for node := range ast.Preorder(bodies[i]) {
				if call, ok := node.(*ast.CallExpr); ok {
					offset := positions.Position(call.Lparen).Line - positions.Position(caller.Pos()).Line
					for _, callee := range declared[calleeName(call)] {
						edges[fmt.Sprintf("%s\n%s\n%d 1\n", symbols[caller], symbols[callee], offset)] = true
						delete(hot, calleeName(call))
						if !slices.Contains(bodies, callee) {
							bodies = append(bodies, callee)
						}
					}
				}
			}
		}
	}
	return "GO PREPROFILE V1\n" + strings.Join(slices.Sorted(maps.Keys(edges)), ""), slices.Sorted(maps.Keys(hot)), nil
}

func readList(path string) (map[string]bool, error) {
	contents, err := os.ReadFile(path)
	names := map[string]bool{}
	for line := range strings.Lines(string(contents)) {
		line, _, _ = strings.Cut(line, "#")
		for _, name := range strings.Fields(line) {
			names[name] = true
		}
	}
	return names, err
}

func parseFunctions(positions *token.FileSet, folder string) (functions []*ast.FuncDecl, err error) {
	paths, _ := filepath.Glob(filepath.Join(folder, "*.go"))
	for _, path := range paths {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(positions, path, nil, parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		for _, declaration := range file.Decls {
			if f, ok := declaration.(*ast.FuncDecl); ok {
				functions = append(functions, f)
			}
		}
	}
	return functions, nil
}

// symbol is the linker's name for a function.
func symbol(importPath string, f *ast.FuncDecl) string {
	if f.Recv == nil {
		return importPath + "." + f.Name.Name
	}
	if pointer, ok := f.Recv.List[0].Type.(*ast.StarExpr); ok {
		return fmt.Sprintf("%s.(*%v).%s", importPath, pointer.X, f.Name.Name)
	}
	return fmt.Sprintf("%s.%v.%s", importPath, f.Recv.List[0].Type, f.Name.Name)
}

func calleeName(call *ast.CallExpr) string {
	switch fun := call.Fun.(type) {
	case *ast.Ident:
		return fun.Name
	case *ast.SelectorExpr:
		return fun.Sel.Name
	}
	return ""
}
