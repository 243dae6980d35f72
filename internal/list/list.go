// Package list is a doubly linked list whose links lie in its members, so that it never allocates.
package list

// A List holds its members newest first. Its zero value is empty. It must not move while it has any.
type List[T any] struct{ first *Link[T] }

// A Link is a member's place in one List.
type Link[T any] struct {
	next   *Link[T]
	from   **Link[T] // what points here
	member *T
}

// Push adds a member by a link of its own, which is in no list.
func (l *List[T]) Push(member *T, link *Link[T]) {
	link.next, link.from, link.member = l.first, &l.first, member
	if link.next != nil {
		link.next.from = &link.next
	}
	l.first = link
}

// Remove takes a link out of the list that it is in.
func (link *Link[T]) Remove() {
	if *link.from = link.next; link.next != nil {
		link.next.from = link.from
	}
}

// First gives the newest member, or nil.
func (l *List[T]) First() *T { return l.first.owner() }

// Next gives the member after this link's, or nil.
func (link *Link[T]) Next() *T { return link.next.owner() }

func (link *Link[T]) owner() *T {
	if link == nil {
		return nil
	}
	return link.member
}
