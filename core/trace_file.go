package core

// The trace's file. Each write ends with the bracket that closes the array, and the next one starts
// on top of it. So the file is whole JSON however the process ends.

import (
	"golang.org/x/sys/unix"

	"ferntask/internal/lock"
	"ferntask/internal/mem"
	"ferntask/internal/status"
	"ferntask/internal/sys"
)

const traceEnding = "\n]\n"

var traceFile struct {
	process uint32
	path    Transcript // absolute, for the sake of a child that has changed directory

	// Guarded by lock, which is taken inside a lane's.
	lock    lock.Spin
	fd      int32
	size    int64 // less the ending; 0 until it is open
	stopped bool
	ownPath Transcript
	message message
	folder  [4096]byte
}

// StartTrace reports whether FERN_TRACE asks for a trace, in a file that can be written.
func (standIn *Carrier) StartTrace() *Fiber {
	f, path := &traceFile, sys.Getenv("FERN_TRACE\x00")
	if path == "" {
		return standIn.reply(0)
	}
	if path[0] != '/' {
		f.path.add(mem.Text(f.folder[:sys.WorkingDirectory(f.folder[:])]))
		f.path.add("/")
	}
	f.path.add(path)
	f.process = sys.ProcessID()
	// The lock shows that a process which started this one is writing there.
	code := openTrace(f.path.bytes)
	if code == status.Again {
		code = openOwnTrace()
	}
	if tracing = code == status.OK; tracing {
		lock.ForbidBias()
		// The first look-up reads the symbol tables, which would stretch some turn.
		sys.DescribeCode(sys.C.DescribeCode, f.message.scratch[:])
	} else {
		settingsMessage.wrongSetting("FERN_TRACE", path, "the path of a regular file that can be written").traceFailure(code)
	}
	return standIn.replyBool(tracing)
}

func (m *message) traceFailure(code status.Code) {
	m.text(" (")
	m.text(mem.CText(mem.At[byte](sys.StatusText(code))))
	m.text("). Tracing is off")
	m.end()
}

func openTrace(path *byte) status.Code {
	f := &traceFile
	if f.fd = sys.Open(path, unix.O_WRONLY|unix.O_CREAT|unix.O_NONBLOCK, 0o666); f.fd < 0 {
		return status.Code(f.fd)
	}
	code := sys.LockFile(f.fd)
	if code != status.Again {
		code = sys.Truncate(f.fd, 0)
	}
	if code == status.OK {
		m := &f.message
		m.text(`[{"ph":"M","name":"process_name","args":{"name":"fern"},"pid":`)
		m.number(int64(f.process))
		m.text("}" + traceEnding)
		code = appendToTrace(mem.Text(m.buffer[:m.length]))
		m.length = 0
	}
	if code != status.OK {
		sys.Close(f.fd)
	}
	return code
}

// openOwnTrace puts the process's number into the name: trace.json becomes trace.1234.json.
func openOwnTrace() status.Code {
	const extension = ".json"
	m, path := &traceFile.message, traceFile.path.text()
	stem := len(path) - len(extension)
	if stem < 0 || path[stem:] != extension {
		stem = len(path)
	}
	m.to = &traceFile.ownPath
	m.text(path[:stem])
	m.byte('.')
	m.number(int64(traceFile.process))
	m.text(path[stem:])
	m.flush()
	m.to = nil
	code := openTrace(traceFile.ownPath.bytes)
	traceFile.ownPath.free()
	return code
}

// appendToTrace takes text that has the ending. If it fails, the file is as it was.
func appendToTrace(text string) status.Code {
	f := &traceFile
	code := writeAll(f.fd, text, f.size)
	if code == status.OK {
		f.size += int64(len(text) - len(traceEnding))
	} else if f.size != 0 {
		writeAll(f.fd, traceEnding, f.size)
		sys.Truncate(f.fd, f.size+int64(len(traceEnding)))
	}
	return code
}

// writeOut is called with the lane's lock.
func (l *lane) writeOut() {
	if l.events.size+l.message.length == 0 && l.events.mapped != exhausted {
		return
	}
	l.message.text(traceEnding)
	l.message.flush()
	f, code := &traceFile, status.OK
	f.lock.Acquire()
	switch {
	case f.stopped:
	case l.events.mapped == exhausted:
		code = status.NoMemory
	case f.size == 0:
		code = openOwnTrace()
	}
	if !f.stopped && code == status.OK {
		code = appendToTrace(l.events.text())
	}
	if code != status.OK {
		f.stopped = true
		f.message.text("fern: FERN_TRACE: the file ends here")
		f.message.traceFailure(code)
	}
	f.lock.Release()
	l.events.size = 0
}

// FinishTrace is given the calling thread's carrier, or nil. Other threads may still be running.
func (standIn *Carrier) FinishTrace(own *Carrier) *Fiber {
	// The exit may be a signal handler's, which has interrupted the writing of an event.
	if own != nil && own.inspection.lane.lock.Held() {
		return standIn.reply(0)
	}
	for c := range eachCarrier {
		c.endLane()
	}
	traceFile.lock.Acquire()
	traceFile.stopped = true
	traceFile.lock.Release()
	for c := range eachCarrier {
		c.inspection.lane.lock.Release()
	}
	return standIn.reply(0)
}

// forkTrace leaves the parent its file and its events. The child's file is made when it has some.
func forkTrace() {
	f := &traceFile
	if f.size != 0 {
		sys.Close(f.fd)
	}
	f.process, f.size, f.message.length, f.message.to = sys.ProcessID(), 0, 0, nil
	f.lock.Release()
	for c := range eachCarrier {
		l := &c.inspection.lane
		l.events.free()
		l.message.length, l.named, l.inTurn, l.running = 0, false, false, nil
		l.lock.Release()
	}
}
