# The benchmarks. bench/README.md says how to pick rows and add a suite.

BENCH ?=
BENCH_OUT := $(OUT)/bench
BENCH_RUNNER := $(BENCH_OUT)/runner
BENCH_HEADERS := $(wildcard bench/c/*.h)
BENCH_CFLAGS := -std=gnu2x $(HOST_CFLAGS)

.PHONY: bench-build test-bench test-bench-programs lint-bench bench-cgo-library
bench: bench-build
	@$(BENCH_RUNNER) -out $(OUT) -chart $(BENCH_OUT)/chart.svg $(BENCH)

bench-build: $(BENCH_RUNNER)
	@targets=$$($(BENCH_RUNNER) -out $(OUT) -builds $(BENCH)) && $(MAKE) -s $$targets >&2

$(BENCH_RUNNER): $(wildcard bench/runner/*.go)
	@$(GO_NATIVE) build -o $@ ./bench/runner && touch $@

$(BENCH_OUT)/fern_%: bench/c/fern_%.c $(BENCH_HEADERS) include/fern_task.h | $(LIB)
	@mkdir -p $(@D)
	$(CC) $(BENCH_CFLAGS) -o $@ $< $(HOST_LIBS)

# The library comes first, so that two sub-makes never build it at once.
bench-cgo-library:
	$(MAKE) GATE=cgo OUT=$(OUT)/cgo
$(OUT)/cgo/bench/%: bench-cgo-library
	$(MAKE) GATE=cgo OUT=$(OUT)/cgo $@

$(BENCH_OUT)/libev: PEER_LIBS := -lev -fno-strict-aliasing
$(BENCH_OUT)/libuv: PEER_LIBS := -luv
$(BENCH_OUT)/libev $(BENCH_OUT)/libuv $(BENCH_OUT)/plain_threads: $(BENCH_OUT)/%: bench/c/%.c $(BENCH_HEADERS)
	@mkdir -p $(@D)
	$(CC) $(BENCH_CFLAGS) -o $@ $< $(PEER_LIBS)

# Linked statically, where Boost reaches its thread-locals fastest.
$(BENCH_OUT)/boost_fiber: bench/c/boost_fiber.cc $(BENCH_HEADERS)
	@mkdir -p $(@D)
	$(CXX) -std=gnu++17 -O2 -DNDEBUG -Wall -Wextra -pthread -o $@ $< -Wl,-Bstatic -lboost_fiber -lboost_context -Wl,-Bdynamic

$(BENCH_OUT)/goroutines: $(wildcard bench/go/*)
	$(GO_NATIVE) build -C bench/go -o $(abspath $@) . && touch $@

$(BENCH_OUT)/tokio_peer: $(wildcard bench/tokio/Cargo.* bench/tokio/src/*.rs)
	cargo build --quiet --release --locked --manifest-path bench/tokio/Cargo.toml --target-dir $(BENCH_OUT)/cargo
	cp $(BENCH_OUT)/cargo/release/tokio_peer $@

test: test-bench
test-bench:
	$(GO) test ./bench/runner

# Each workload checks its own result. The timings are not judged.
test-extra: test-bench-programs
test-bench-programs:
	$(MAKE) bench BENCH="-suites tasks,scaling,structured,features,steps -repeats 1 -timeout 2m -peers none" >/dev/null

lint: lint-bench
lint-bench:
	cd bench/go && $(GO) vet . && $(STATICCHECK) .
	cargo fmt --check --manifest-path bench/tokio/Cargo.toml
	cargo clippy --quiet --locked --manifest-path bench/tokio/Cargo.toml --target-dir $(BENCH_OUT)/cargo -- -D warnings
	$(CC) $(BENCH_CFLAGS) -Werror -fsyntax-only $(wildcard bench/c/*.c)
	$(CXX) -std=gnu++17 -Wall -Wextra -Werror -fsyntax-only $(wildcard bench/c/*.cc)
