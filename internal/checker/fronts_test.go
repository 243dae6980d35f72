package main

import (
	"encoding/hex"
	"strings"
	"testing"
)

func TestAFrontIsAdmittedOnlyIfCCanJumpToIt(t *testing.T) {
	const (
		enter    = "55 4889e5 4883ec28 " // push rbp; mov rbp, rsp; sub rsp, 40
		leave    = "4883c428 5d c3 "
		loadGate = "488b15 f10f0000 " // after enter: mov rdx, [gates]
		callGate = "4c8b02 41ffd0 "   // mov r8, [rdx]; call r8
	)
	gates := &symbol{address: 0x1000, size: 16}
	for code, want := range map[string]string{
		enter + "4c8b07 4c89442420 90 7406 " + leave + leave: "",
		enter + loadGate + callGate + leave:                  "",

		enter + "4889fb " + leave:                             "uses RBX",
		enter + "88c3 " + leave:                               "uses BL",
		enter + "4531e4 " + leave:                             "uses R12L",
		enter + "4a8b042f " + leave:                           "uses R13",
		enter + "493b6610 " + leave:                           "uses R",
		enter + "498b07 " + leave:                             "uses R15",
		enter + "48894510 " + leave:                           "uses RBP",
		enter + "4889e0 " + leave:                             "uses RSP",
		enter + "4889442438 " + leave:                         "outside its frame",
		enter + "4889442424 " + leave:                         "outside its frame",
		enter + "48894424f8 " + leave:                         "outside its frame",
		enter + "488d0424 " + leave:                           "outside its frame",
		enter + "50 " + leave:                                 "cannot follow",
		enter + "0fa2 " + leave:                               "cannot follow",
		enter + "ffe0 " + leave:                               "cannot follow",
		enter + "c3 " + leave:                                 "cannot follow",
		enter + "eb40 " + leave:                               "jumps out",
		enter + "ebf6 " + leave:                               "jumps out",
		enter + "e800010000 " + leave:                         "makes a call",
		enter + "488b15 01100000 " + callGate + leave:         "makes a call",
		enter + loadGate + callGate + "31c0 " + leave:         "makes a call",
		enter + loadGate + callGate + leave + "ffd1 " + leave: "makes a call",
		enter + loadGate + "488d17 " + callGate + leave:       "makes a call",
		"55 4889e5 4883ec20 4883c420 5d c3":                   "under 40 bytes",
		"31c0 c3":                                             "making a frame",
	} {
		bytes, err := hex.DecodeString(strings.ReplaceAll(code, " ", ""))
		if err != nil {
			t.Fatal(err)
		}
		if err := checkFront(bytes, 0, gates); want != "" {
			expectError(t, err, want)
		} else if err != nil {
			t.Errorf("%s: %v", code, err)
		}
	}
}
