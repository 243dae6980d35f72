package main

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestProfileNamesCallsByLineOffset(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "a")
	if err := os.Mkdir(folder, 0o700); err != nil {
		t.Fatal(err)
	}
	for name, contents := range map[string]string{
		"hot.txt": "# cold\nwarm inner gone\n",
		"a.go":    "package a\ntype T struct{}\nfunc (t *T) warm() { inner() }\nfunc cold() {}\nfunc f(t *T) {\n\tcold()\n\tt.warm()\n}\nfunc inner() {}\n",
	} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(contents), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	text, unused, err := profile(filepath.Join(folder, "hot.txt"), filepath.Dir(folder), []string{"a"})
	if want := "GO PREPROFILE V1\nferntask/a.(*T).warm\nferntask/a.inner\n0 1\nferntask/a.f\nferntask/a.(*T).warm\n2 1\nferntask/a.f\nferntask/a.inner\n-2 1\n"; err != nil || text != want || !slices.Equal(unused, []string{"gone"}) {
		t.Fatalf("got %q, %v, %v", text, unused, err)
	}
}

func TestCoreCallsEverythingOnItsList(t *testing.T) {
	if _, unused, err := profile("../../core/hot.txt", "../..", []string{"core", "core/steps", "reactor"}); err != nil || len(unused) > 0 {
		t.Fatalf("not called: %v; error: %v", unused, err)
	}
}
