# SPDX-License-Identifier: GPL-2.0
# How the core and the library are built for a process. The includer gives TOP, the top of the tree.

include $(TOP)/filter/simd/flags.mk

target := $(shell $(CC) $(CFLAGS) -dM -E -x c /dev/null | grep -owE '__(x86_64|AARCH64EL)__')
back_ends__x86_64__ := x86.c avx2.c avx512.c
back_ends__AARCH64EL__ := arm64.c neon.c

# Relative to TOP.
core_sources := bloom_core.c \
	$(patsubst $(TOP)/%,%,$(wildcard $(TOP)/filter/*.c $(TOP)/filter/kinds/*.c)) \
	$(addprefix filter/simd/,backend.c portable.c $(back_ends$(target))) shim/shim.c
core_headers := $(wildcard $(addprefix $(TOP)/,filter/*.h filter/*/*.h shim/*.h \
	include/uapi/linux/*.h))
library_sources := $(patsubst $(TOP)/%,%,$(wildcard $(TOP)/lib/*.c $(TOP)/lib/*/*.c))
library_headers := $(wildcard $(addprefix $(TOP)/,lib/*.h lib/*/*.h include/*.h))
core_flags := -std=gnu11 -D_GNU_SOURCE -fno-strict-aliasing -fno-strict-overflow -pthread
core_libs := -lxxhash -lsodium -lutf8proc -pthread
