# SPDX-License-Identifier: GPL-2.0

CFLAGS ?= -O2 -g
OUT ?= bloomctl
sources := $(wildcard *.c) ../bloom_words.c ../bloom_sizing.c ../bloom_math.c

$(OUT): $(sources) $(wildcard *.h ../bloom_*.h ../include/uapi/linux/*.h) ../VERSION
	$(CC) -std=gnu11 -Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers \
		-D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DBLOOM_VERSION='"$(file <../VERSION)"' \
		-I. -I.. $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $(sources) -lm
