# SPDX-License-Identifier: GPL-2.0
# Builds $(OUT)/library-cases for the host: the library's tests, but for those that need the module.

TOP := $(abspath ../..)
OUT := $(TOP)/build/library/plain
CFLAGS := -O2 -g -Werror

include $(TOP)/lib/core.mk

sources := ../e2e/harness.c $(filter-out lib_live.c,$(wildcard *.c))

$(OUT)/library-cases: $(sources) common.h seal.h ../e2e/harness.h ../reference.h $(OUT)/libkbloom.a
	$(CC) $(CFLAGS) -Wall -D_GNU_SOURCE -iquote $(TOP) -o $@ $(filter-out %.h,$^) $(core_libs) -lm

$(OUT)/libkbloom.a: FORCE
	$(MAKE) -C $(TOP)/lib static OUT=$(OUT) CC='$(CC)' CFLAGS='$(CFLAGS)'

FORCE:
