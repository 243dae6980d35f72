package core

import (
	"unicode/utf8"

	"ferntask/internal/mem"
	"ferntask/internal/sys"
)

// A message is one line for standard error, built in the carrier because frames must stay small.
type message struct {
	length  int
	buffer  [1024]byte
	scratch [256]byte

	to       *Transcript // in place of standard error
	drafting bool
}

func (c *Carrier) beginMessage() *message {
	c.message.text("fern: ")
	return &c.message
}

func (m *message) byte(b byte) {
	if m.length == len(m.buffer) {
		m.flush()
	}
	m.buffer[m.length] = b
	m.length++
}

func (m *message) flush() {
	if text := mem.Text(m.buffer[:m.length]); m.to != nil {
		m.to.add(text)
	} else {
		sys.Complain(text)
	}
	m.length = 0
}

func (m *message) end() {
	m.byte('\n')
	m.flush()
}

func (m *message) text(s string) {
	for i := range len(s) {
		m.byte(s[i])
	}
}

// quoted writes users' text so that it cannot end the quotation, the line, or drive a terminal.
func (m *message) quoted(s string) {
	m.byte('"')
	m.escaped(s)
	m.byte('"')
}

const hexDigits = "0123456789abcdef"

func (m *message) escaped(s string) {
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		switch {
		case r == '"' || r == '\\':
			m.byte('\\')
			m.byte(s[0])
		case r == '\n':
			m.text(`\n`)
		case r == utf8.RuneError && size == 1 || isControl(r):
			for i := range size {
				m.text(`\x`)
				m.byte(hexDigits[s[i]>>4])
				m.byte(hexDigits[s[i]&15])
			}
		default:
			m.text(s[:size])
		}
		s = s[size:]
	}
}

// isControl includes Unicode's line breaks, and the marks that reorder a line.
func isControl(r rune) bool {
	return r < ' ' || 0x7f <= r && r < 0xa0 || r == 0x061c || r == 0x200e || r == 0x200f ||
		0x2028 <= r && r <= 0x202e || 0x2066 <= r && r <= 0x2069
}

func (m *message) number(n int64) {
	magnitude := uint64(n)
	if n < 0 {
		m.byte('-')
		magnitude = -magnitude
	}
	unit := uint64(1)
	for magnitude/unit >= 10 {
		unit *= 10
	}
	for ; unit > 0; unit /= 10 {
		m.byte('0' + byte(magnitude/unit%10))
	}
}

// size takes a power of two, 1 KiB or more.
func (m *message) size(bytes uintptr) {
	unit := 0
	for bytes >>= 10; bytes >= 1024; bytes >>= 10 {
		unit++
	}
	m.number(int64(bytes))
	m.byte(' ')
	m.byte("KMG"[unit])
	m.text("iB")
}

// task names a task: by its name, or else by its function.
func (m *message) task(t *Task) {
	if t == nil {
		m.text("a thread")
		return
	}
	m.text("task ")
	if t.extra != nil && t.extra.name != nil {
		m.quoted(mem.CText(t.extra.name))
	} else {
		m.function(t.fn)
	}
	m.text(" (#")
	m.number(int64(t.serial))
	m.byte(')')
}

func (m *message) function(address uintptr) {
	if m.drafting {
		m.mark(functionMark, uint64(address))
		return
	}
	sys.DescribeCode(address, m.scratch[:])
	m.escaped(mem.CText(&m.scratch[0]))
}

func (m *message) threw(code int64, t *thrown) {
	m.text(" threw ")
	m.number(code)
	if t != nil {
		m.text(": ")
		m.quoted(mem.CText(t.message))
	}
}
