package core

import (
	"encoding/binary"

	"golang.org/x/sys/unix"

	"ferntask/internal/mem"
	"ferntask/internal/status"
	"ferntask/internal/sys"
)

// A Transcript is text of any length, followed by a NUL. It lies in a mapping of its own, since it
// is written while other threads are stopped, perhaps inside malloc.
type Transcript struct {
	bytes        *byte
	size, mapped int
}

// The mapped of a transcript that has run out of memory, and lost its text.
const exhausted = -1

func (t *Transcript) text() string { return mem.Text(mem.Slice(t.bytes, t.size)) }

func (t *Transcript) add(text string) {
	if t.size+len(text) >= t.mapped && !t.grow(t.size+len(text)) {
		return
	}
	t.size += copy(mem.Slice(t.bytes, t.mapped)[t.size:], text)
}

func (t *Transcript) grow(size int) bool {
	if t.mapped == exhausted {
		return false
	}
	mapped := max(2*size, 128<<10)
	grown := Transcript{bytes: mem.At[byte](sys.Map(uintptr(mapped))), mapped: exhausted}
	if grown.bytes != nil {
		grown.size, grown.mapped = copy(mem.Slice(grown.bytes, mapped), t.text()), mapped
	}
	t.free()
	*t = grown
	return grown.bytes != nil
}

func (t *Transcript) free() {
	old := *t
	if *t = (Transcript{}); old.bytes != nil {
		sys.Unmap(mem.Address(old.bytes), uintptr(old.mapped))
	}
}

const standardError = 2

// writeAll takes an offset of -1 for the descriptor's own position.
func writeAll(fd int32, text string, offset int64) status.Code {
	for text != "" {
		slices := [1]sys.Slice{{Bytes: mem.TextStart(text), Size: uint64(len(text))}}
		var n int64
		if offset < 0 {
			n = sys.WriteQuietly(fd, slices[:])
		} else {
			n = sys.Write(fd, slices[0], offset)
			offset += max(n, 0)
		}
		switch code := status.Code(min(n, 0)); code {
		case status.OK:
			text = text[n:]
		case status.Again:
			fds := [1]sys.PollFd{{Fd: fd, Events: unix.POLLOUT}}
			sys.Poll(fds[:], 1_000_000_000)
		case status.Interrupted:
		default:
			return code
		}
	}
	return status.OK
}

// A draft is a report whose addresses are yet to be named, which is slow and takes the loader's lock.
// Each stands as a mark and eight bytes. No text holds a mark: control characters are escaped.
const (
	functionMark = 1
	frameMark    = 2 // its top byte is the indentation
)

func (c *Carrier) beginDraft() *message {
	m := c.beginMessage()
	m.to, m.drafting = &c.inspection.draft, true
	return m
}

func (m *message) mark(kind byte, word uint64) {
	m.byte(kind)
	for range 8 {
		m.byte(byte(word))
		word >>= 8
	}
}

// finishDraft gives the text, for the caller to free, or nil without memory.
func (c *Carrier) finishDraft() *Transcript {
	m, draft, out := &c.message, &c.inspection.draft, &c.inspection.report
	m.flush()
	m.to, m.drafting = out, false
	for rest := mem.Slice(draft.bytes, draft.size); len(rest) > 0; rest = rest[1:] {
		kind := rest[0]
		if kind != functionMark && kind != frameMark {
			m.byte(kind)
			continue
		}
		if word := binary.LittleEndian.Uint64(rest[1:]); kind == functionMark {
			m.function(uintptr(word))
		} else {
			m.frame(sys.DescribeFrame(uintptr(word<<8>>8), c.inspection.places[:]), int(word>>56))
		}
		rest = rest[8:]
	}
	m.flush()
	m.to = nil
	if draft.free(); out.size == 0 {
		out.free()
		return nil
	}
	return out
}

func (m *message) frame(places []sys.Place, depth int) {
	for i := range places {
		switch function := mem.CText(&places[i].Function[0]); function {
		case "gate", "gate_enter", "gate_detour", "gate_task_entry":
		case "_start", "__libc_start_call_main", "__libc_start_main_impl", "__libc_start_main":
		default:
			m.indent(depth)
			m.text("at ")
			m.escaped(function)
			m.text(" (")
			m.escaped(mem.CText(&places[i].Source[0]))
			m.text(")\n")
		}
	}
}

// printDraft writes it to a descriptor.
func (c *Carrier) printDraft(fd int32) status.Code {
	report := c.finishDraft()
	if report == nil {
		return status.NoMemory
	}
	code := writeAll(fd, report.text(), -1)
	report.free()
	return code
}
