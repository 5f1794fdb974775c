# SPDX-License-Identifier: GPL-2.0
# Builds bloomctl as the file OUT. With JSON=no it lacks --json, and needs no C++ compiler.

TOP := $(abspath ..)
CFLAGS ?= -O2 -g
CXXFLAGS ?= $(CFLAGS)
OUT ?= bloomctl
JSON ?= yes
json := $(filter-out no,$(JSON))
build := $(if $(filter bloomctl,$(OUT)),$(TOP)/build/tools,$(abspath $(OUT)).build)

include $(TOP)/lib/core.mk

objects := $(patsubst %.c,$(build)/%.o,$(wildcard *.c */*.c)) \
	$(if $(json),$(build)/input/json.cpp.o)
library := $(build)/lib/libkbloom.a
flags := -Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers -pthread \
	-D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DBLOOM_VERSION='"$(file <$(TOP)/VERSION)"' \
	-DHAS_JSON=$(if $(json),1,0) -iquote . -I$(TOP)/include

$(OUT): $(objects) $(library)
	$(if $(json),$(CXX),$(CC)) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(core_libs) -lz \
		$(if $(json),-lsimdjson) -lm -ldl

$(build)/%.o: %.c $(TOP)/VERSION
	@mkdir -p $(@D)
	$(CC) -std=gnu11 $(flags) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

# The object is json.cpp.o, as the json.d of an older build would make json.o depend on a json.c.
$(build)/%.cpp.o: %.cpp
	@mkdir -p $(@D)
	$(CXX) -std=gnu++17 -fno-exceptions -DNDEBUG $(flags) $(CPPFLAGS) $(CXXFLAGS) -MMD -MP -c -o $@ $<

$(library): FORCE
	$(MAKE) -C $(TOP)/lib OUT=$(@D) static

.PHONY: FORCE
-include $(objects:.o=.d)
