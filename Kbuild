# SPDX-License-Identifier: GPL-2.0

obj-m := bloom.o

bloom-y := bloom_main.o bloom_core.o bloom_layers.o bloom_memory.o bloom_filter.o
bloom-y += bloom_words.o bloom_sizing.o bloom_math.o
bloom-y += bloom_path.o bloom_portable.o
bloom-$(CONFIG_X86_64) += bloom_avx2.o
bloom-y += bloom_stream.o bloom_answers.o bloom_parcel.o
bloom-y += bloom_device.o bloom_file.o bloom_ioctl.o bloom_stats.o
bloom-y += bloom_control.o bloom_admin.o bloom_snapshot.o

ccflags-y := -D'pr_fmt(fmt)=KBUILD_MODNAME ": " fmt'
CFLAGS_bloom_main.o := -DBLOOM_VERSION='"$(shell cat $(src)/VERSION)"'
CFLAGS_bloom_avx2.o := -msse -msse2 -mavx -mavx2 -mbmi -mbmi2 -mpopcnt
