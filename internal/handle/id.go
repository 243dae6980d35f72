// Package handle names objects across the ABI, so that a stale or made-up name finds nothing.
package handle

import "ferntask/internal/status"

// An ID is 0, a kind, a generation, a place in a chunk and the number of that chunk, from the top bit down.
// A failed one is its status.
type ID uint64

// A Kind keeps one table's ids from meaning anything in another.
type Kind uint64

const (
	Task Kind = iota + 1
	Channel
	Reactor
	Scope
	Mutex
	Semaphore
	Event
	Condition
	Local
	Socket
)

const (
	chunkBits      = 16
	placeBits      = 10
	indexBits      = placeBits + chunkBits
	generationBits = 33
	kindShift      = indexBits + generationBits

	placeStep      = 1 << chunkBits
	generationStep = 1 << indexBits
	generationMask = (1<<generationBits - 1) << indexBits
)

// Failed gives the id on which every call reports code.
func Failed(code status.Code) ID { return ID(code) }

// Failure is what to report for an id that names nothing.
func (id ID) Failure() status.Code {
	if n := int64(id); n < 0 && n >= int64(status.Lowest) {
		return status.Code(n)
	}
	return status.BadHandle
}

func (id ID) chunk() uint16 { return uint16(id) }
func (id ID) place() uint   { return uint(id >> chunkBits % chunkSize) }
