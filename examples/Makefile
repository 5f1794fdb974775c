# SPDX-License-Identifier: GPL-2.0
# Builds the BPF examples. They need clang and libbpf 1.0 or later, with its headers.

OUT ?= .
CFLAGS ?= -O2 -Wall
CLANG ?= clang
# Debian keeps <asm/types.h> where clang does not look when it builds for BPF.
kernel_abi := -idirafter /usr/include/$(shell $(CC) -print-multiarch)
programs := $(OUT)/execs $(OUT)/flows
objects := $(programs:=.bpf.o) $(OUT)/blocklist.bpf.o

.PHONY: all clean
all: $(programs) $(objects)

$(objects): $(OUT)/%.bpf.o: %.bpf.c report.bpf.h event.h
	$(CLANG) -target bpf -O2 -g -Wall $(kernel_abi) -c -o $@ $<

$(programs): $(OUT)/%: %.c $(OUT)/%.bpf.o loader.c loader.h event.h
	$(CC) $(CFLAGS) -DOBJECT='"$@.bpf.o"' $(LDFLAGS) -o $@ $< loader.c -lbpf

clean:
	rm -f $(programs) $(objects)
