# SPDX-License-Identifier: GPL-2.0

TOP := $(abspath ..)
CFLAGS ?= -O2 -g
OUT ?= bloomctl
include $(TOP)/lib/core.mk
sources := $(wildcard *.c) $(core_sources:%=$(TOP)/%)

$(OUT): $(sources) $(wildcard *.h) $(core_headers) ../VERSION
	$(CC) $(core_flags) $(avx2_flags) -Wall -DBLOOM_VERSION='"$(file <../VERSION)"' \
		-I. -I.. $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $(sources) -lm $(core_libs)
