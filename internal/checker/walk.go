package main

import (
	"fmt"
	"slices"
	"strings"
)

// A fault is a problem, and the shortest chain of calls from one of our functions to it.
type fault struct {
	why  problem
	path []string
}

func (f fault) String() string {
	return fmt.Sprintf("%s %s\n\t%s", f.path[0], f.why, strings.Join(f.path, " -> "))
}

// walk visits, breadth first, everything that the roots can reach.
func walk(lib *library, roots []*symbol) (faults []fault) {
	initialised := initialisedVariables(lib)
	paths := map[*symbol][]string{}
	for _, root := range roots {
		paths[root] = []string{root.name}
	}
	for queue := slices.Clone(roots); len(queue) > 0; queue = queue[1:] {
		from := queue[0]
		body := lib.read(from)
		if from.isCode && initialiser.MatchString(from.name) {
			if !onlyNamesC(lib, body) {
				faults = append(faults, fault{isInitialiser, append(paths[from], variablesIn(lib, body)...)})
			}
			continue
		}
		for _, why := range body.problems {
			faults = append(faults, fault{why, paths[from]})
		}
		for _, to := range lib.named(body) {
			if paths[to] != nil || neverRuns.MatchString(to.name) || trusted.MatchString(to.name) || rightUnset.MatchString(to.name) {
				continue
			}
			path := append(slices.Clip(paths[from]), to.name)
			if why := whyForbidden(to); why != "" {
				faults = append(faults, fault{why, path})
			} else if initialised[to] {
				faults = append(faults, fault{usesInitialised, path})
			} else {
				paths[to] = path
				queue = append(queue, to)
			}
		}
	}
	return faults
}

// named gives each symbol that a body reaches, once.
func (lib *library) named(b body) (symbols []*symbol) {
	seen := map[*symbol]bool{}
	for _, address := range b.names {
		for _, s := range lib.resolve(address) {
			if !seen[s] {
				seen[s] = true
				symbols = append(symbols, s)
			}
		}
	}
	return symbols
}

func whyForbidden(s *symbol) problem {
	if selfContained.MatchString(s.name) {
		return ""
	}
	for _, rule := range forbidden {
		if rule.name.MatchString(s.name) {
			return rule.why
		}
	}
	return ""
}

// initialisedVariables gives the variables that their own package's initialiser names, and every
// foreign one that starts as zero, since start-up may set those through any chain of calls.
func initialisedVariables(lib *library) map[*symbol]bool {
	variables := map[*symbol]bool{}
	for _, s := range lib.symbols {
		if s.startsZero && !s.isOwn() && s.pkg() != "" && !cStatic.MatchString(s.name) {
			variables[s] = true
		}
		if s.isCode && initialiser.MatchString(s.name) {
			for _, v := range lib.named(lib.read(s)) {
				if !v.isCode && v.pkg() == s.pkg() && !strings.HasPrefix(v.name, "main._Cvar_") {
					variables[v] = true
				}
			}
		}
	}
	return variables
}

// onlyNamesC knows the initialiser of `var _ = &C.name`, which is there for the linker and sets nothing.
func onlyNamesC(lib *library, b body) bool {
	return !slices.ContainsFunc(lib.named(b), func(s *symbol) bool {
		return !strings.HasPrefix(s.name, "main._Cvar_")
	})
}

func variablesIn(lib *library, b body) (names []string) {
	for _, s := range lib.named(b) {
		if !s.isCode && s.isOwn() {
			names = append(names, s.name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	return []string{strings.Join(names, ", ")}
}
