package core

// Which signal asks for a dump, and the thread that answers it.

import (
	"golang.org/x/sys/unix"

	"ferntask/internal/atomics"
	"ferntask/internal/decimal"
	"ferntask/internal/status"
	"ferntask/internal/sys"
)

// listener is the carrier of the thread that dumps on a signal. It has no tasks, and wakes none.
var listener atomics.Pointer[Carrier]

func (c *Carrier) Listen() *Fiber {
	listener.Publish(c)
	return c.reply(0)
}

func mayDumpOn(signal int32) bool {
	const firstReserved, lastReserved = 32, 33 // by the C library
	switch unix.Signal(signal) {
	case sys.HaltSignal, unix.SIGABRT, firstReserved, lastReserved:
		return false
	}
	return mayCatch(signal)
}

func (c *Carrier) CheckDumpSignal(signal int32) *Fiber {
	if signal != 0 && !mayDumpOn(signal) {
		return c.replyStatus(status.Invalid)
	}
	return c.succeed()
}

// ReadDumpSignal gives the signal that FERN_DUMP_SIGNAL names, or 0.
func (standIn *Carrier) ReadDumpSignal() *Fiber {
	text := sys.Getenv("FERN_DUMP_SIGNAL\x00")
	signal := signalNamed(text)
	if text != "" && (signal > maxSignal || !mayDumpOn(int32(signal))) {
		settingsMessage.wrongSetting("FERN_DUMP_SIGNAL", text, "QUIT, USR1, USR2, HUP, INT, TERM, or the number of a signal that can be caught, other than a fault, ABRT or PROF. No signal gives a dump").end()
		signal = 0
	}
	return standIn.reply(signal)
}

func signalNamed(text string) int64 {
	if number, ok := decimal.Whole(text); ok {
		return int64(min(number, maxSignal+1))
	}
	if len(text) > 3 && text[:3] == "SIG" {
		text = text[3:]
	}
	for signal, name := range &signalNames {
		if name == text {
			return int64(signal)
		}
	}
	return 0
}

var signalNames = [...]string{
	unix.SIGHUP: "HUP", unix.SIGINT: "INT", unix.SIGQUIT: "QUIT", unix.SIGUSR1: "USR1", unix.SIGUSR2: "USR2", unix.SIGTERM: "TERM",
}
