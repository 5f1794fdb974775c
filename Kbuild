# SPDX-License-Identifier: GPL-2.0

obj-m := bloom.o

objects_in = $(sort $(patsubst $(src)/%.c,%.o,$(wildcard $(addprefix $(src)/,$(1)))))

bloom-y := bloom_main.o bloom_core.o $(call objects_in,filter/*.c filter/kinds/*.c kernel/*.c)
bloom-y += filter/simd/backend.o filter/simd/portable.o
bloom-$(CONFIG_X86_64) += filter/simd/x86.o filter/simd/avx2.o filter/simd/avx512.o
ifndef CONFIG_CPU_BIG_ENDIAN
bloom-$(CONFIG_ARM64) += filter/simd/arm64.o filter/simd/neon.o
endif
bloom-$(BLOOM_KUNIT) += $(call objects_in,tests/*_kunit.c)
bloom-$(BLOOM_BENCH) += bench/kernel/calls.o

ccflags-y := -D'pr_fmt(fmt)=KBUILD_MODNAME ": " fmt'

# Defines HAVE_name for each name that kernel/compat.h asks about, if these headers have it.
bloom_headers := $(patsubst %,$(srctree)/include/linux/%.h,btf_ids highmem hrtimer mm uio vmalloc)
bloom_names := $(shell sed -n 's/.*HAVE_\(\w\w*\).*/\1/p' $(src)/kernel/compat.h)
ccflags-y += $(addprefix -DHAVE_,$(sort $(shell grep -how $(bloom_names:%=-e %) $(bloom_headers))))
ccflags-y += $(if $(wildcard $(srctree)/include/linux/unaligned.h),-DHAVE_LINUX_UNALIGNED_H)

CFLAGS_bloom_main.o := -DBLOOM_VERSION='"$(shell cat $(src)/VERSION)"'

include $(src)/filter/simd/flags.mk
CFLAGS_filter/simd/avx2.o := $(avx2_flags)
CFLAGS_filter/simd/avx512.o := $(avx512_flags)
# A sanitizer's calls make the compiler save all 32 of AVX-512's registers on the stack.
CFLAGS_filter/simd/avx512.o += $(if $(CONFIG_KASAN)$(CONFIG_KCSAN),-Wframe-larger-than=4096)
CFLAGS_REMOVE_filter/simd/neon.o := -mgeneral-regs-only
