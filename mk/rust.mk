# The Rust crate. Its build script makes its own static library, with the direct gate.

CARGO_TARGET_DIR ?= $(abspath $(OUT))/cargo
CARGO = CARGO_TARGET_DIR='$(CARGO_TARGET_DIR)' cargo
CRATE := --quiet --locked --manifest-path bindings/rust/Cargo.toml
RUST_BENCH := --quiet --locked --manifest-path bench/rust/Cargo.toml

.PHONY: test-rust test-rust-dependents lint-rust rust-bench-programs
test: test-rust
test-rust:
	for carriers in 0 1 4; do FERN_CARRIERS=$$carriers $(CARGO) test $(CRATE) --test api || exit; done
	$(CARGO) test $(CRATE) --doc

# It needs git and pkg-config.
test-extra: test-rust-dependents
test-rust-dependents: $(LIB) $(STATIC)
	$(TEST_BUILD) ./tests/rust

lint: lint-rust
lint-rust:
	cargo fmt --check --manifest-path bindings/rust/Cargo.toml
	cargo fmt --check --manifest-path bench/rust/Cargo.toml
	$(CARGO) clippy $(CRATE) --all-targets -- -D warnings
	$(CARGO) clippy $(RUST_BENCH) --all-features -- -D warnings
	RUSTDOCFLAGS='-D warnings' $(CARGO) doc $(CRATE) --no-deps

# Cargo knows when they are stale.
$(OUT)/bench/rust_fern $(OUT)/bench/rust_may: rust-bench-programs
	@mkdir -p $(@D)
	$(CARGO) build $(RUST_BENCH) --release --bin $(@F) $(if $(filter rust_may,$(@F)),--features may)
	cp $(CARGO_TARGET_DIR)/release/$(@F) $@
