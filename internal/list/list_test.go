package list

import "testing"

type letter struct {
	name byte
	link Link[letter]
}

func TestAMemberLeavesFromAnyPlace(t *testing.T) {
	var l List[letter]
	letters := []letter{{name: 'a'}, {name: 'b'}, {name: 'c'}, {name: 'd'}}
	for i := range letters {
		l.Push(&letters[i], &letters[i].link)
	}
	for _, step := range []struct {
		leaver int
		left   string
	}{{2, "dba"}, {3, "ba"}, {0, "b"}, {1, ""}} {
		letters[step.leaver].link.Remove()
		got := ""
		for m := l.First(); m != nil; m = m.link.Next() {
			got += string(m.name)
		}
		if got != step.left {
			t.Fatalf("the list is %q, not %q", got, step.left)
		}
	}
}
