# SPDX-License-Identifier: GPL-2.0
# Builds libkbloom.a and libkbloom.so in the directory OUT. The targets "static"
# and "shared" build one of them, and "install" adds the header and kbloom.pc.

TOP := $(abspath $(dir $(lastword $(MAKEFILE_LIST)))..)
OUT ?= .
CFLAGS ?= -O2 -g
OBJCOPY ?= $(shell $(CC) -print-prog-name=objcopy)
PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include

include $(TOP)/lib/core.mk

version := $(file <$(TOP)/VERSION)
soname := libkbloom.so.0
sources := $(core_sources) $(library_sources)
objects := $(sources:%.c=$(OUT)/objects/%.o)
flags := $(core_flags) -I$(TOP)/include -D_FILE_OFFSET_BITS=64 -DKBLOOM_RELEASE='"$(version)"' \
	-fPIC -fno-semantic-interposition -fno-plt -Wall

.PHONY: all static shared install print-libs clean
all: static shared
static: $(OUT)/libkbloom.a
shared: $(OUT)/libkbloom.so

$(OUT)/objects/filter/simd/avx2.o: flags += $(avx2_flags)
$(OUT)/objects/filter/simd/avx512.o: flags += $(avx512_flags)
$(OUT)/objects/lib/handle.o: $(TOP)/VERSION
# objcopy cannot hide the symbols of an object that is still to be optimised at link time.
$(OUT)/objects/%.o: $(TOP)/%.c
	@mkdir -p $(@D)
	$(CC) $(flags) $(CPPFLAGS) $(CFLAGS) -fno-lto -MMD -MP -c -o $@ $<

# One object, in which all but the API is local: Debian's libbloom has bloom_ symbols too.
$(OUT)/libkbloom.a: $(objects)
	$(CC) $(filter -m%,$(CFLAGS)) -r -nostdlib -Wl,--force-group-allocation \
		-o $(OUT)/objects/kbloom.o $^
	$(OBJCOPY) --wildcard --keep-global-symbol='kbloom_*' $(OUT)/objects/kbloom.o
	$(RM) $@
	$(AR) rcs $@ $(OUT)/objects/kbloom.o

# It stays loaded, as threads may end, and the process may fork, after a dlclose().
$(OUT)/$(soname): $(objects) $(TOP)/lib/kbloom.map
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(soname),-z,nodelete \
		-Wl,--version-script,$(TOP)/lib/kbloom.map -o $@ $(objects) $(core_libs)

$(OUT)/libkbloom.so: $(OUT)/$(soname)
	ln -sf $(soname) $@

install: all
	install -D -m 644 -t '$(DESTDIR)$(INCLUDEDIR)' $(TOP)/include/kbloom.h
	install -D -m 644 -t '$(DESTDIR)$(LIBDIR)' $(OUT)/libkbloom.a $(OUT)/$(soname)
	ln -sf $(soname) '$(DESTDIR)$(LIBDIR)/libkbloom.so'
	sed -e '/^#/d; s|@LIBDIR@|$(LIBDIR)|; s|@INCLUDEDIR@|$(INCLUDEDIR)|' \
		-e 's|@VERSION@|$(version)|; s|@LIBS@|$(core_libs)|' $(TOP)/lib/kbloom.pc.in | \
		install -D -m 644 /dev/stdin '$(DESTDIR)$(LIBDIR)/pkgconfig/kbloom.pc'

# What a program that links libkbloom.a needs too.
print-libs:
	@echo $(core_libs)

clean:
	$(RM) -r $(OUT)/objects $(addprefix $(OUT)/,libkbloom.a libkbloom.so $(soname))

-include $(objects:.o=.d)
