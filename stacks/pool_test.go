package stacks

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"ferntask/internal/list"
	"ferntask/internal/mem"
	"ferntask/internal/status"
	"ferntask/internal/sys"
)

type stack = Stack[Context]

func mustMake(t *testing.T, p *Pool[Context], class Class) *stack {
	t.Helper()
	s, code := p.Make(class)
	if code != status.OK {
		t.Fatalf("no stack of class %d: %d", class, code)
	}
	return s
}

func TestClassesRoundUp(t *testing.T) {
	for size, want := range map[uintptr]uintptr{0: MinSize, 1: MinSize, MinSize: MinSize, MinSize + 1: 2 * MinSize, 1<<20 - 1: 1 << 20, 1 << 20: DefaultClass.Size(), MaxSize: Class(classCount - 1).Size()} {
		if got := ClassOf(size).Size(); got != want {
			t.Errorf("%d bytes get %d, not %d", size, got, want)
		}
	}
}

func TestStacksAreGuardedApartAndAllGivenBack(t *testing.T) {
	defer lightGuards.Store(lightGuardsUntried)
	for _, guards := range []uint32{lightGuardsUntried, lightGuardsIgnored} {
		lightGuards.Store(guards)
		var p Pool[Context]
		var held []*stack
		random := rand.New(rand.NewPCG(1, 2))
		for _, target := range []int{300, 40, 350, 0} {
			for len(held) < target {
				s := mustMake(t, &p, []Class{0, 0, 0, DefaultClass, DefaultClass, 11}[random.IntN(6)])
				low, high := s.Owner.Low, s.Owner.High
				if !sys.Faults(low-1) || !sys.Faults(low-GuardSize) || (high+ownerOffset)%64 != 0 || s.Size()-(high-low) > 4096 {
					t.Fatalf("the stack at %#x to %#x is unguarded, misaligned or short", low, high)
				}
				if *mem.At[byte](low)|*mem.At[byte](high - 1) != 0 {
					t.Fatal("a new stack holds an old one's pages")
				}
				*mem.At[byte](low), *mem.At[byte](high - 1), held = 1, 1, append(held, s)
			}
			slices.SortFunc(held, func(a, b *stack) int { return cmp.Compare(a.Owner.Low, b.Owner.Low) })
			for i := 1; i < len(held); i++ {
				if held[i-1].Owner.High > held[i].Owner.Low-GuardSize || *mem.At[byte](held[i].Owner.Low) != 1 {
					t.Fatal("a stack overlaps its neighbour, or has lost its pages")
				}
			}
			for len(held) > target {
				i := random.IntN(len(held))
				held[i].Destroy()
				held = slices.Delete(held, i, i+1)
			}
		}
		if arenas != [classCount]list.List[arena]{} {
			t.Error("an empty arena is still mapped")
		}
	}
}

func TestDeepPagesGoBack(t *testing.T) {
	for name, use := range map[string]func(*Pool[Context], *stack){
		"past the canary": func(p *Pool[Context], s *stack) {
			s.canary[3] = 1
			p.Put(s)
		},
		"over the canary, when idle": func(p *Pool[Context], s *stack) {
			p.Put(s)
			p.CutBack(1)
		},
		"over the canary, in constant use": func(p *Pool[Context], s *stack) {
			for p.Put(s); *mem.At[byte](s.Owner.Low) != 0 && s.uses <= usesPerCut; {
				p.Put(p.Take(DefaultClass))
			}
		},
	} {
		var p Pool[Context]
		s := mustMake(t, &p, DefaultClass)
		deep, top := mem.At[byte](s.Owner.Low), mem.At[byte](s.Owner.High-1)
		*deep, *top = 1, 1
		if use(&p, s); *deep != 0 || *top != 1 {
			t.Errorf("%s: the deep page holds %d, and the top one %d", name, *deep, *top)
		}
		p.Take(DefaultClass).Destroy()
	}
}

func TestSurplusIsWhatAPeriodDidNotNeed(t *testing.T) {
	var p Pool[Context]
	for _, class := range []Class{0, 2, 1, 1, 1} {
		p.Put(mustMake(t, &p, class))
	}
	p.Surplus()
	a, b := p.Take(1), p.Take(1)
	p.Sample()
	p.Put(a)
	p.Put(b)
	if busy, quiet := p.Surplus(), p.Surplus(); busy != 3 || quiet != 5 {
		t.Errorf("the surplus was %d, then %d", busy, quiet)
	}
	var classes []Class
	for s := p.TakeLargest(); s != nil; s = p.TakeLargest() {
		classes = append(classes, s.class)
		s.Destroy()
	}
	if !slices.Equal(classes, []Class{2, 1, 1, 1, 0}) || p.Idle() != 0 {
		t.Errorf("it gave classes %v, and has %d left", classes, p.Idle())
	}
}
