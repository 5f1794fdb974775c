# SPDX-License-Identifier: GPL-2.0

obj-m := bloom.o

bloom-y := bloom_main.o bloom_core.o bloom_layers.o bloom_memory.o bloom_filter.o
bloom-y += bloom_words.o bloom_sizing.o bloom_math.o
bloom-y += bloom_array.o bloom_batch.o bloom_portable.o
bloom-$(CONFIG_X86_64) += bloom_avx2.o
bloom-y += bloom_intake.o bloom_stream.o bloom_answers.o bloom_parcel.o
bloom-y += bloom_device.o bloom_file.o bloom_ioctl.o bloom_stats.o
bloom-y += bloom_control.o bloom_admin.o bloom_snapshot.o bloom_api.o
bloom-$(BLOOM_KUNIT) += $(patsubst $(src)/%.c,%.o,$(wildcard $(src)/tests/*_kunit.c))

ccflags-y := -D'pr_fmt(fmt)=KBUILD_MODNAME ": " fmt'

# A module gets BTF, which a kfunc needs, only if the kernel's headers come with its vmlinux.
ifneq ($(and $(CONFIG_DEBUG_INFO_BTF_MODULES),$(wildcard $(objtree)/vmlinux)),)
bloom-y += bloom_bpf.o
ccflags-y += -DCONFIG_BLOOM_BPF=1
endif

CFLAGS_bloom_main.o := -DBLOOM_VERSION='"$(shell cat $(src)/VERSION)"'
CFLAGS_bloom_avx2.o := -msse -msse2 -mavx -mavx2 -mbmi -mbmi2 -mpopcnt
