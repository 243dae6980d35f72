//go:build !direct

package sys

// Only the direct build reads the processor's counter of time.

func Counter() uint64        { return 0 }
func CountsIn(uint64) uint64 { return 0 }
