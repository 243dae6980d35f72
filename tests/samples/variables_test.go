package samples

import (
	"testing"

	"ferntask/tests/built"
)

func TestTheManualListsEveryVariable(t *testing.T) {
	read := built.Shell(t, built.Root, `grep -rhoi 'getenv("FERN_[A-Z_]*' capi core reactor stacks internal | cut -d'"' -f2 | sort -u`)
	listed := built.Shell(t, built.Root, `sed -n 's/^| .\(FERN_[A-Z_]*\). |.*/\1/p' docs/platforms.md | sort`)
	if read == "" || read != listed {
		t.Errorf("the library reads:\n%s\ndocs/platforms.md lists:\n%s", read, listed)
	}
}
