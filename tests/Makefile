# SPDX-License-Identifier: GPL-2.0
# Builds the programs that tests run in a guest.

TOP := $(abspath ..)
OUT := $(TOP)/build/programs
CFLAGS := -O2 -g -Wall -Werror -D_GNU_SOURCE -iquote $(TOP)
kernel_abi := -idirafter /usr/include/$(shell $(CC) -print-multiarch)
BPF := -lbpf -luring
uapi := $(TOP)/include/uapi/linux/bloom.h

include $(TOP)/lib/core.mk

vpath %.c e2e library programs ../examples
$(shell mkdir -p $(OUT))

.PHONY: all portable bloomctl python
all: portable $(addprefix $(OUT)/,digests ask32 blocklist.bpf.o classifier.bpf.o unchecked.bpf.o)
portable: bloomctl $(OUT)/cases

bloomctl:
	$(MAKE) -C $(TOP)/tools OUT=$(OUT)/bloomctl CFLAGS='-O2 -g -Werror'

# The wheel, and its files as they would be installed.
python:
	rm -rf $(OUT)/wheel $(OUT)/python $(TOP)/build/python/lib.*
	/usr/bin/python3 -m pip wheel -q --no-index --no-build-isolation --no-cache-dir \
		--disable-pip-version-check -w $(OUT)/wheel $(TOP)
	/usr/bin/python3 -m zipfile -e $(OUT)/wheel/*.whl $(OUT)/python

$(OUT)/cases: $(patsubst e2e/%.c,$(OUT)/%.o,$(filter-out $(if $(BPF),,e2e/bpf.c e2e/bpf_writes.c e2e/uring.c),$(wildcard e2e/*.c)))
	$(CC) -o $@ $^ $(BPF) $(core_libs) -lm

# The library's cases use the archive that bloomctl is linked with.
library := $(OUT)/bloomctl.build/lib/libkbloom.a
library_cases := $(patsubst library/%.c,$(OUT)/%.o,$(wildcard library/*.c))
$(OUT)/cases: $(library_cases) $(library)
$(library_cases): library/common.h $(TOP)/include/kbloom.h
$(OUT)/lib_reference.o: reference.h
$(library): bloomctl ;

$(OUT)/%.o: %.c e2e/harness.h $(uapi)
	$(CC) $(CFLAGS) -idirafter /usr/include -c -o $@ $<

$(OUT)/%.bpf.o: %.bpf.c
	clang -target bpf $(CFLAGS) $(kernel_abi) -c -o $@ $<

all: $(OUT)/writers.bpf.o
$(OUT)/writers.bpf.o: CFLAGS += -mcpu=v3
$(OUT)/writers.bpf.o: ledger.h
$(addprefix $(OUT)/,exact.o bpf_writes.o interrupts.o): e2e/exact.h ledger.h

$(OUT)/ask32: CFLAGS += -m32 -nostdlib -static -fno-pie $(kernel_abi)
$(OUT)/%: %.c $(uapi)
	$(CC) $(CFLAGS) -o $@ $<
