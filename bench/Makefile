# SPDX-License-Identifier: GPL-2.0
# Builds the timing programs, once the library is built in $(OUT)/lib. bench/run
# gives BOOST, the directory of Boost's headers, and FUSE, that of binaryfusefilter.h.

TOP := $(abspath ..)
OUT := $(TOP)/build/bench
CFLAGS := -O2 -g -Wall
CXXFLAGS := -std=c++20 -O3 -march=native -DNDEBUG -Wall $(BOOST:%=-isystem %)
own := $(patsubst %.c,$(OUT)/own/%.o,$(wildcard *.c))
peers := $(patsubst %.cpp,$(OUT)/own/%.o,$(wildcard *.cpp))
libbloom := $(if $(wildcard /usr/include/bloom.h),-lbloom)
own_flags := -MD -MP -D_GNU_SOURCE $(if $(libbloom),-DHAVE_LIBBLOOM) -iquote $(TOP) -I$(TOP)/include
boost := $(wildcard $(or $(BOOST),/usr/include)/boost/bloom.hpp)

all: $(OUT)/bench $(if $(boost),$(OUT)/boost-tool)

# The shared library, as users link it. Its insides also have the same names as module.a's.
$(OUT)/bench: $(own) $(OUT)/own/boost.o $(OUT)/module.a
	$(CXX) -o $@ $(filter %.o,$^) $(module_link) $(libbloom) \
		-L$(OUT)/lib -Wl,-rpath,$(OUT)/lib -lkbloom

$(OUT)/boost-tool: $(OUT)/own/boost_tool.o $(OUT)/own/huge.o
	$(CXX) -o $@ $^

# The peer gets its best settings. This is built each time, as FUSE may have changed.
$(OUT)/own/fuse.o: own_flags += $(if $(FUSE),-DHAVE_FUSE -isystem $(FUSE) -O3 -march=native)
.PHONY: $(OUT)/own/fuse.o
$(own): $(OUT)/own/%.o: %.c | $(OUT)/own
	$(CC) $(CFLAGS) $(own_flags) -c -o $@ $<

$(peers): $(OUT)/own/%.o: %.cpp | $(OUT)/own
	$(CXX) $(CXXFLAGS) -MD -MP -c -o $@ $<

$(OUT)/own:
	mkdir -p $@

.PHONY: all
include $(TOP)/tests/userspace/module.mk
-include $(wildcard $(OUT)/own/*.d)
