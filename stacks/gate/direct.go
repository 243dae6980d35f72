//go:build direct

package gate

// #cgo CPPFLAGS: -DGATE_DIRECT
import "C"
