module ferntask

go 1.26.0

require (
	github.com/ebitengine/purego v0.11.3
	golang.org/x/arch v0.34.0
	golang.org/x/sys v0.51.0
)

require github.com/anishathalye/porcupine v1.3.1
