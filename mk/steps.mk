# make wasm: the reactor and the batch interface as a WASI module. Its tests need Node 20 or later.

WASM := build/fern_task.wasm
NODE ?= node
GO_WASM = CGO_ENABLED=0 GOOS=wasip1 GOARCH=wasm $(GO)

.PHONY: wasm test-wasm lint-wasm
test-extra: test-wasm
lint: lint-wasm

wasm: $(WASM)
$(WASM): $(LIBRARY_SOURCES)
	$(GO_WASM) build -trimpath -buildvcs=false -buildmode=c-shared -ldflags=-s -o $@ ./capi/wasm
	@touch $@

test-wasm: $(WASM)
	FERN_WASM=$(abspath $(WASM)) timeout 60 $(NODE) --no-warnings --test-reporter=dot tests/scenarios/wasm.test.mjs

lint-wasm:
	$(GO_WASM) vet ./capi/wasm

$(OUT)/tests/c/steps_scenarios: CTEST_EXTRA = -DSCENARIOS='"$(CURDIR)/tests/scenarios/steps.txt"'
