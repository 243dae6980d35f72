//go:build direct

package sys

// Getenv takes a name that ends in a NUL. It gives "" for a variable that is not set.
func Getenv(name string) string { return getenvC(name) }
