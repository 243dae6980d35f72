# make install PREFIX=... [DESTDIR=...], and the tests of what a user gets: the files and the ABI.

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
# Programs linked through pkg-config look for the library here. The loader needs no help under /usr.
RPATH ?= $(if $(filter /usr /usr/,$(PREFIX)),,$${libdir})
RPATH_FLAG = $(if $(RPATH),-Wl$(comma)-rpath$(comma)$(RPATH))

comma := ,
absolute = $(if $(filter /%,$(firstword $(1))),,$(CURDIR)/)$(1)
INSTALL_LIB = $(DESTDIR)$(call absolute,$(LIBDIR))

# $(call install_template,NAME,FOLDER)
install_template = sed $(foreach name,PREFIX LIBDIR INCLUDEDIR,-e 's|@$(name)@|$(call absolute,$($(name)))|') \
  $(foreach name,VERSION VERSION_MAJOR SONAME RPATH_FLAG,-e 's|@$(name)@|$($(name))|') packaging/$(1).in | \
  install -D -m 644 /dev/stdin '$(INSTALL_LIB)/$(2)/$(1)'

install: $(LIB) $(STATIC)
	install -D -m 644 include/fern_task.h '$(DESTDIR)$(call absolute,$(INCLUDEDIR))/fern_task.h'
	install -D -m 644 $(STATIC) '$(INSTALL_LIB)/libfern_task.a'
	install -m 755 $(LIB) '$(INSTALL_LIB)/libfern_task.so.$(VERSION)'
	ln -sf libfern_task.so.$(VERSION) '$(INSTALL_LIB)/$(SONAME)'
	ln -sf $(SONAME) '$(INSTALL_LIB)/libfern_task.so'
	@$(call install_template,fern_task.pc,pkgconfig)
	@$(call install_template,fern_task-config.cmake,cmake/fern_task)
	@$(call install_template,fern_task-config-version.cmake,cmake/fern_task)
	$(if $(DESTDIR),,@pkg-config --variable=pcfiledir fern_task 2>/dev/null | grep -qxF '$(INSTALL_LIB)/pkgconfig' || \
	  echo 'For pkg-config to find it: export PKG_CONFIG_PATH=$(INSTALL_LIB)/pkgconfig')

# These tests run on this machine, and are told which build to look at.
TEST_BUILD = FERN_OUT='$(abspath $(OUT))' FERN_GATE=$(GATE) FERN_ARCH=$(ARCH) FERN_CC='$(CC)' FERN_CXX='$(CXX)' FERN_RUN='$(RUN)' \
  $(GO_NATIVE) test -count=1

.PHONY: test-abi abi-baseline test-install test-packaging-extra
test: test-abi test-install
test-extra: test-packaging-extra

test-abi: $(LIB)
	$(TEST_BUILD) ./tests/abi
abi-baseline: $(LIB)
	$(TEST_BUILD) ./tests/abi -run TestABIMatchesTheBaseline -update

test-install: $(LIB) $(STATIC)
	$(TEST_BUILD) -tags '$(TEST_TAGS)' ./tests/packaging

# The tag adds the tests that need pkg-config and CMake.
test-packaging-extra:
	$(MAKE) test-install TEST_TAGS=extra
	$(MAKE) test-abi test-install GATE=cgo OUT=$(OUT)/cgo
	$(MAKE) test-abi test-install test-checker ARCH=arm64 OUT=$(OUT)/arm64
