//go:build !direct

package sys

import "os"

// Getenv takes a name that ends in a NUL. It gives "" for a variable that is not set.
func Getenv(name string) string {
	if C.Getenv == 0 {
		return os.Getenv(name[:len(name)-1])
	}
	return getenvC(name)
}
