# The interleaving tests. internal/explore/scheduler.go says how they work.
#
# make test-explore   each scenario, with x86-64's store buffers and then under the race detector
# make test-planted   plants bugs in each protocol, and sees them caught
#
# EXPLORE_PERCENT=1000 makes ten times as many runs, and EXPLORE_SEED=n other ones.

EXPLORE_PERCENT ?= 100
EXPLORE_SEED ?= 1
EXPLORE = -tags explore -timeout 2h ./core ./internal/lock -explore.seed=$(EXPLORE_SEED)

.PHONY: test-ops test-explore test-planted lint-explore
test: test-ops test-explore
test-extra: test-planted
lint: lint-explore

test-ops:
	$(GO) test ./capi

# A run under the detector costs twenty times as much.
test-explore:
	$(GO) test $(EXPLORE) -explore.percent=$(EXPLORE_PERCENT)
	$(GO) test -race $(EXPLORE) -explore.percent=$$(($(EXPLORE_PERCENT) / 20))

test-planted:
	$(GO) test -tags explore -count=1 ./tests/planted

lint-explore:
	$(GO) vet -tags explore ./core ./internal/... ./tests/planted
	$(STATICCHECK) -tags explore -checks inherit,-U1000 ./core ./internal/... ./tests/planted
