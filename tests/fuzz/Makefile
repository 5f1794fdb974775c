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

library := $(library_sources:%=$(TOP)/%)
$(OUT)/fuzz-file: file.c $(library) $(library_headers) $(OUT)/module.a
	$(CC) $(core_flags) $(CFLAGS) -Wall -I$(TOP)/include -DKBLOOM_RELEASE='""' -fsanitize=fuzzer \
		-o $@ $(filter %.c,$^) $(module_link)

tool_flags := $(CFLAGS) -O1 -Wall -D_GNU_SOURCE -I$(TOP)/include -iquote $(TOP)/tools -DHAS_JSON=1
reader := $(addprefix $(TOP)/tools/,report.c items/chunk.c \
	$(patsubst %,input/%.c,header keys reader records source syntax text))
$(OUT)/json.o: $(TOP)/tools/input/json.cpp
	$(CC) -std=gnu++17 -DNDEBUG $(tool_flags) -fno-sanitize=vptr -c -o $@ $<

$(OUT)/fuzz-lists: lists.c $(reader) $(library) $(OUT)/json.o $(wildcard $(TOP)/tools/*/*.h) \
		   $(OUT)/module.a
	$(CC) $(core_flags) $(tool_flags) -DKBLOOM_RELEASE='""' -fsanitize=fuzzer -o $@ \
		$(filter %.c %.o,$^) $(module_link) -lsimdjson -lstdc++
