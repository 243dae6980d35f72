//go:build !(direct && amd64)

package main

func linkFronts() {}
