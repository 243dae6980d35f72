// Command dialect has one function for each kind of code that the checker accepts or rejects.
package main

import "C"

var tables = [...]any{&allowed, &rejected}

//export keep
func keep(i C.int) bool { return tables[i] != nil }

func main() {}
