# The shared and the static library. A direct build exists only once the checker has passed it.

GO_VERSION := $(shell $(GO) env GOVERSION 2>/dev/null)
GO_MINIMUM := $(shell sed -n 's/^go //p' go.mod)
GO_TAGS ?=
# No runtime starts to refuse an older processor, so the environment must not raise this.
GOAMD64 = v1
CFLAGS ?= -O2 -g
OBJCOPY ?= $(shell $(CC) -print-prog-name=objcopy)

ifeq ($(GATE),direct)
# There is no collector to tell about pointer writes.
# -l=4 also inlines functions that make calls, which on arm64 would make frames too large.
GO_GCFLAGS ?= -wb=false $(if $(filter amd64,$(ARCH)),-l=4)
GATE_TAG := direct
GATE_LDFLAGS := -E=ferntask/capi/boot.start
CHECKER := $(OUT)/obj/checker
# Checks the library $(1), which was linked from $(2) or is that file.
check = $(CHECKER) $(1)
ifeq ($(ARCH),amd64)
# A front that this toolchain has compiled unsuitably is left out, which only test-checker refuses.
check = $(CHECKER) -fronts $(1).fronts $(1) && $(OBJCOPY) --update-section fern_fronts=$(1).fronts $(2)
PROFILE = $(OUT)/obj/hot.$(call checksum,cat core/hot.txt).profile
PROFILED := core core/steps reactor
CORE_GCFLAGS = $(foreach package,$(PROFILED),-gcflags='ferntask/$(package)=$(GO_GCFLAGS) "-pgoprofile=$(abspath $(PROFILE))" -d=pgoinlinecdfthreshold=100')
endif
OR_ADVISE = || { echo 'If $(GO_VERSION) cannot build the direct gate, use make GATE=cgo.' >&2; exit 1; }
endif

LIBRARY_SOURCES := go.mod go.sum capi/exports.map $(sort $(shell \
  find $(wildcard include capi core reactor stacks internal) -name testdata -prune -o \
  -type f \( -name '*.go' -o -name '*.[chsS]' -o -name '*.inc' -o -name hot.txt \) ! -name '*_test.go' -print))
CHECKER_SOURCES := go.mod $(filter internal/checker/%,$(LIBRARY_SOURCES))

# Go's build cache does not see what a C file includes from another folder, but it does see flags.
checksum = $(firstword $(shell $(1) | cksum))
INCLUDED_SUM := $(call checksum,cat $(filter-out capi/%,$(filter %.h %.S %.inc,$(LIBRARY_SOURCES))))

# The gate switches stacks with neither a shadow stack nor landing pads.
NO_BRANCH_PROTECTION := $(if $(filter arm64,$(ARCH)),-mbranch-protection=none,-fcf-protection=none)
# GCC's libbacktrace, linked in where the compiler has it, names static functions and source lines.
LIBBACKTRACE ?= $(wildcard $(shell $(CC) -print-file-name=libbacktrace.a))
LIBRARY_CFLAGS = $(CFLAGS) $(if $(LIBBACKTRACE),-DFERN_LIBBACKTRACE) -fno-lto $(NO_BRANCH_PROTECTION) -DFERN_INCLUDED_SUM=$(INCLUDED_SUM)
SHARED_LDFLAGS = -Wl,-soname,$(SONAME),--version-script=$(CURDIR)/capi/exports.map,-z,nodelete,-z,noexecstack,-z,defs -static-libgcc $(LIBBACKTRACE) $(LDFLAGS)

# Valgrind 3.19 cannot read the DWARF 5 that Go writes, and says so at every start.
GO_BUILD = GOEXPERIMENT=nodwarf5 CGO_ENABLED=1 GOOS=linux GOARCH=$(ARCH) GOAMD64=$(GOAMD64) CC='$(CC)' CGO_CFLAGS='$(LIBRARY_CFLAGS)' \
  $(GO) build -trimpath -buildvcs=false -tags '$(strip $(GATE_TAG) $(GO_TAGS))' -gcflags='ferntask/...=$(GO_GCFLAGS)' $(CORE_GCFLAGS)
# Builds a tool for this machine, whatever ARCH is.
GO_NATIVE = CGO_ENABLED=0 GOOS= GOARCH= $(GO)

# Its name changes with the toolchain, the flags and the list of sources, which rebuilds the library.
SETTINGS := $(OUT)/obj/settings.$(call checksum,echo $(GO_VERSION) $(GO_BUILD) $(SHARED_LDFLAGS) $(LIBRARY_SOURCES))
$(SETTINGS):
	$(if $(GO_VERSION),,$(error fern-task is built with Go $(GO_MINIMUM) or later, and "$(GO)" does not run. \
	  Install it from https://go.dev/dl/ and put it on PATH, or set GO=/path/to/go))
	@mkdir -p $(@D) && rm -f $(@D)/settings.* && touch $@

$(OUT)/obj/checker: $(CHECKER_SOURCES) | $(SETTINGS)
	$(GO_NATIVE) build -trimpath -buildvcs=false -o $@ ./internal/checker
	@touch $@

$(OUT)/obj/hot.%.profile: $(filter core/% reactor/% internal/hotcalls/%,$(LIBRARY_SOURCES)) | $(SETTINGS)
	$(GO_NATIVE) run -trimpath -buildvcs=false ./internal/hotcalls core/hot.txt $(PROFILED) >$@

$(LIB): $(LIBRARY_SOURCES) $(SETTINGS) $(CHECKER) $(PROFILE) mk/library.mk
	@rm -f $@ $(OUT)/$(SONAME)
	$(GO_BUILD) -buildmode=c-shared -ldflags='$(GATE_LDFLAGS) -extldflags "$(SHARED_LDFLAGS)"' -o $(OUT)/obj/shared.so ./capi $(OR_ADVISE)
	@# It names a script for the Go runtime, which gdb would warn is missing.
	$(OBJCOPY) --remove-section .debug_gdb_scripts $(OUT)/obj/shared.so
	$(call check,$(OUT)/obj/shared.so,$(OUT)/obj/shared.so)
	@mv $(OUT)/obj/shared.so $@ && touch $@ && ln -s $(@F) $(OUT)/$(SONAME)

# GNU ld 2.40 crashes in its scan for a Cortex-A53 erratum when Go's code and C's share a section.
KEEP_TEXT_APART := $(if $(filter arm64,$(ARCH)),-Xlinker --unique=.text)

# Go's own archive does not link safely. This one holds a single object, so that the constructor is
# always pulled in; it runs before the program's own; and Go's symbols are local, so that the program
# can hold another Go library. The checker reads that object as linked code.
$(STATIC): $(LIBRARY_SOURCES) $(SETTINGS) $(CHECKER) $(PROFILE) mk/library.mk
	@rm -f $@
	$(GO_BUILD) -buildmode=c-archive -ldflags='$(GATE_LDFLAGS)' -o $(OUT)/obj/archive.a ./capi $(OR_ADVISE)
	$(CC) -r -nostdlib $(KEEP_TEXT_APART) -Wl,-d,-z,noexecstack,--whole-archive $(OUT)/obj/archive.a -Wl,--no-whole-archive $(LIBBACKTRACE) -o $(OUT)/obj/fern_task.o
	$(OBJCOPY) --remove-section .debug_gdb_scripts --wildcard --keep-global-symbol='fern_*' --rename-section .init_array=.init_array.00101 $(OUT)/obj/fern_task.o
	$(if $(CHECKER),$(CC) -shared -Xlinker -Bsymbolic $(OUT)/obj/fern_task.o -o $(OUT)/obj/archive.so)
	$(call check,$(OUT)/obj/archive.so,$(OUT)/obj/fern_task.o)
	$(shell $(CC) -print-prog-name=ar) rcs $@ $(OUT)/obj/fern_task.o

.PHONY: test-go test-checker test-next-go
test: test-go test-checker
test-extra: test-next-go

test-go:
	$(GO) test -race $$($(GO) list ./core/... ./reactor/... ./stacks/... ./internal/... | grep -v /checker)

test-checker: $(LIB)
	$(if $(PROFILE),$(CHECKER) -all-fronts -fronts /dev/null $(LIB))
	CHECKER_ARCH=$(ARCH) CHECKER_CC='$(CC)' $(GO_NATIVE) test -count=1 ./internal/checker

NEXT_GO := go1.27.3
test-next-go:
	GOTOOLCHAIN=$(NEXT_GO) $(MAKE) OUT=$(OUT)/$(NEXT_GO) static test-checker test-abi test-c
