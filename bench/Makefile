# SPDX-License-Identifier: GPL-2.0
# Builds the timing program. bench/run gives BOOST, the directory of Boost's headers.

TOP := $(abspath ..)
OUT := $(TOP)/build/bench
CFLAGS := -O2 -g -Wall
own := $(patsubst %.c,$(OUT)/%.o,$(wildcard *.c))
libbloom := $(if $(wildcard /usr/include/bloom.h),-lbloom)

$(OUT)/bench: $(own) $(OUT)/peers.o $(OUT)/module.a
	$(CXX) -o $@ $(own) $(OUT)/peers.o $(module_link) $(libbloom)

$(own): $(OUT)/%.o: %.c bench.h | $(OUT)/include/.done
	$(CC) $(CFLAGS) -D_GNU_SOURCE -iquote $(TOP) -c -o $@ $<

$(OUT)/peers.o: peers.cpp bench.h | $(OUT)/include/.done
	$(CXX) -std=c++20 -O3 -march=native -DNDEBUG -Wall $(BOOST:%=-isystem %) -c -o $@ $<

include $(TOP)/tests/userspace/module.mk
