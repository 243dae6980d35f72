# make              the shared library, build/libfern_task.so
# make static       the static library, build/libfern_task.a
# make run          the main examples
# make test         the tests that need only the language toolchains
# make test-extra   the tests that need further tools; .ci/run installs them
# make lint         formatting, static analysis and the layers
# make examples     examples/*.c, in build/examples; examples-interop builds those that need other libraries
# make bench        the benchmarks beside the peers; see bench/README.md
# make install      into PREFIX, staged in DESTDIR; RPATH= keeps the run path out of the pkg-config file
# make wasm         the reactor and the batch interface, build/fern_task.wasm
# make wheel        the Python wheel and sdist, in build/python/dist
# make fuzz, make soak, make growth, make wake-ups   the long tests; see mk/trust.mk
# make test-perfetto  open real traces in Perfetto; needs Chromium
# make abi-baseline record the ABI, after adding to the header
# make clean
#
# GATE=cgo     reach the core through a stock cgo export, with the Go runtime running
# ARCH=arm64   cross compile with CC, and run programs under RUN
# OUT=dir      write there, and nowhere else
#
# Each file in mk/ looks after one area. It adds its own targets, such as test-c, test-rust and
# test-python, to those above.

GO ?= go
GATE ?= direct
go_arch = $(patsubst x86_64,amd64,$(patsubst aarch64,arm64,$(1)))
NATIVE_ARCH := $(call go_arch,$(shell uname -m))
override ARCH := $(call go_arch,$(or $(ARCH),$(NATIVE_ARCH)))

ifeq ($(filter direct cgo,$(GATE)),)
$(error GATE must be direct or cgo, not "$(GATE)")
endif
ifeq ($(filter amd64 arm64,$(ARCH)),)
$(error ARCH must be amd64 or arm64, not "$(ARCH)")
endif

ifneq ($(ARCH),$(NATIVE_ARCH))
CROSS_MACHINE := $(if $(filter arm64,$(ARCH)),aarch64,x86_64)
RUN ?= qemu-$(CROSS_MACHINE) -L /usr/$(CROSS_MACHINE)-linux-gnu
ifeq ($(origin CC),default)
CC := $(CROSS_MACHINE)-linux-gnu-gcc
endif
ifeq ($(origin CXX),default)
CXX := $(CROSS_MACHINE)-linux-gnu-g++
endif
endif

OUT := build$(if $(CROSS_MACHINE),/$(ARCH))$(if $(filter cgo,$(GATE)),/cgo)
LIB := $(OUT)/libfern_task.so
STATIC := $(OUT)/libfern_task.a

version_part = $(shell sed -n 's/^.define FERN_VERSION_$(1) //p' include/fern_task.h)
VERSION_MAJOR := $(call version_part,MAJOR)
VERSION := $(VERSION_MAJOR).$(call version_part,MINOR).$(call version_part,PATCH)
SONAME := libfern_task.so.$(VERSION_MAJOR)

# For programs that use the library where it was built.
HOST_CFLAGS := -O2 -g -Wall -Wextra -pthread -fno-plt -fstack-clash-protection -I$(CURDIR)/include
HOST_LIBS := -L$(abspath $(OUT)) -lfern_task -Wl,-rpath,$(abspath $(OUT)) -pthread

.PHONY: all static test test-extra lint examples bench run install clean
.DELETE_ON_ERROR:
.SUFFIXES:
MAKEFLAGS += --no-print-directory

all: $(LIB)
static: $(STATIC)
clean:
	rm -rf $(OUT)

include $(sort $(wildcard mk/*.mk))
