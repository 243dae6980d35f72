package core

import (
	"math"

	"ferntask/internal/mem"
	"ferntask/internal/status"
	"ferntask/internal/sys"
)

// A FileCall is struct file_call in capi/files.c. It lies on the stack of a caller that joins it.
type FileCall struct {
	Kind, FD int32
	Data     sys.Slice // a buffer, or a path
	Offset   int64
	Flags    int32
	Mode     uint32
	Moved    uint64
}

const (
	fileOpen = iota
	fileRead
	_ // write
	fileSync
	fileClose
)

// CallFile is the body of a job, and blocks its helper.
func (c *Carrier) CallFile(call *FileCall) *Fiber {
	switch call.Kind {
	case fileOpen:
		if call.Data.Bytes == nil {
			return c.replyStatus(status.Invalid)
		}
		for {
			if fd := sys.Open(call.Data.Bytes, call.Flags, call.Mode); fd != int32(status.Interrupted) {
				return c.reply(int64(fd))
			}
		}
	case fileSync:
		return c.replyStatus(sys.Sync(call.FD))
	case fileClose:
		return c.replyStatus(sys.Close(call.FD))
	}
	return c.replyStatus(call.moveAll())
}

func (call *FileCall) moveAll() status.Code {
	left, offset := call.Data, call.Offset
	if !validSlice(left) || offset < -1 || offset > math.MaxInt64-int64(left.Size) {
		return status.Invalid
	}
	for {
		var n int64
		if call.Kind == fileRead {
			n = sys.Read(call.FD, left, offset)
		} else {
			n = sys.Write(call.FD, left, offset)
		}
		if n == int64(status.Interrupted) {
			continue
		}
		if n <= 0 {
			return status.Code(n)
		}
		call.Moved += uint64(n)
		if left.Size -= uint64(n); left.Size == 0 {
			return status.OK
		}
		if left.Bytes = mem.Offset(left.Bytes, int(n)); offset != -1 {
			offset += n
		}
	}
}
