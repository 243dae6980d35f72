# Formatting, static analysis, and the layers. The direct build has files of its own, so Go is read both ways.

STATICCHECK ?= staticcheck
LIBRARY_PACKAGES := $(addsuffix /...,$(addprefix ./,capi core reactor stacks internal))

.PHONY: lint-go lint-c lint-layers
lint: lint-go lint-c lint-layers

lint-go:
	@unformatted=$$(gofmt -l $$(git ls-files -co --exclude-standard '*.go')) && test -z "$$unformatted" || \
	  { echo "run gofmt -w on:" $$unformatted >&2; exit 1; }
	$(GO) mod tidy -diff
	$(GO) vet ./...
	$(GO) vet -tags extra ./tests/packaging
	$(GO) vet -tags direct ./capi/...
	$(STATICCHECK) -tags extra -checks inherit,-U1000 ./...
	$(STATICCHECK) -tags direct -tests=false -checks inherit,-U1000 $(LIBRARY_PACKAGES)
	@# Code is unused only if it is unused in both.
	printf 'hosted: -tags=extra\ndirect: -tags=direct\n' | $(STATICCHECK) -matrix -checks U1000 ./...

lint-c:
	$(CC) -O2 -Wall -Wextra -Werror -fsyntax-only $(wildcard capi/*.c)
	$(CC) -O2 -Wall -Wextra -Werror -fsyntax-only -DGATE_DIRECT $(if $(LIBBACKTRACE),-DFERN_LIBBACKTRACE) $(wildcard capi/*.c)

lint-layers:
	$(GO) test -count=1 ./tests/layers
