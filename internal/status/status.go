// Package status holds the codes that cross the ABI. The header defines them; capi checks these against it.
package status

// A Code is 0, a negated errno, or one of the library's own codes below -4095.
type Code int32

const (
	OK          Code = 0
	Thrown      Code = -4096
	Cancelled   Code = -4097
	TimedOut    Code = -4098
	Closed      Code = -4099
	BadHandle   Code = -4100
	Dry         Code = -4101
	Misnested   Code = -4102
	WrongThread Code = -4103
	BadAddress  Code = -4104
	NoSuchHost  Code = -4105

	// Lowest bounds the codes, so that a failed handle can be told from a made-up one.
	Lowest = NoSuchHost
)

// Linux's numbers, which the ABI uses on every back end.
const (
	NotPermitted Code = -1   // EPERM
	Interrupted  Code = -4   // EINTR
	TooBig       Code = -7   // E2BIG
	BadFD        Code = -9   // EBADF
	Again        Code = -11  // EAGAIN
	NoMemory     Code = -12  // ENOMEM
	Busy         Code = -16  // EBUSY
	Invalid      Code = -22  // EINVAL
	Deadlock     Code = -35  // EDEADLK
	Overflow     Code = -75  // EOVERFLOW
	InProgress   Code = -115 // EINPROGRESS
)
