# SPDX-License-Identifier: GPL-2.0
# How the core is built for a process. The includer gives TOP, the top of the tree.

x86_64 := $(shell $(CC) $(CFLAGS) -dM -E -x c /dev/null | grep -w __x86_64__)

# Relative to TOP.
core_sources := bloom_core.c \
	$(patsubst $(TOP)/%,%,$(wildcard $(TOP)/filter/*.c $(TOP)/filter/kinds/*.c)) \
	$(addprefix filter/simd/,backend.c portable.c $(if $(x86_64),avx2.c x86.c)) shim/shim.c
core_headers := $(wildcard $(addprefix $(TOP)/,filter/*.h filter/*/*.h shim/*.h \
	include/uapi/linux/*.h))
core_flags := -std=gnu11 -D_GNU_SOURCE -fno-strict-aliasing -fno-strict-overflow -pthread
# For filter/simd/avx2.c alone, which runs only where the CPU has these.
avx2_flags := -mavx2 -mbmi -mbmi2 -mpopcnt
core_libs := -lxxhash -lsodium -pthread
