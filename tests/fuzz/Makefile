# SPDX-License-Identifier: GPL-2.0

TOP := $(abspath ../..)
OUT := $(TOP)/build/fuzz
CC := clang
CFLAGS := -O2 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all

.PHONY: all
all: $(patsubst %.c,$(OUT)/fuzz-%,$(wildcard *.c))

$(OUT)/fuzz-%: %.c fuzz.h $(OUT)/module.a
	$(CC) $(module_flags) $(CFLAGS) -Wall -I../userspace -fsanitize=fuzzer -o $@ $< $(module_link)

include $(TOP)/tests/userspace/module.mk

library := $(filter-out $(core_sources:%=$(TOP)/%),$(wildcard $(TOP)/lib/*.c))
$(OUT)/fuzz-file: file.c $(library) $(wildcard $(TOP)/lib/*.h $(TOP)/include/*.h) $(OUT)/module.a
	$(CC) $(core_flags) $(CFLAGS) -Wall -I$(TOP)/include -DKBLOOM_RELEASE='""' -fsanitize=fuzzer \
		-o $@ $(filter %.c,$^) $(module_link)
