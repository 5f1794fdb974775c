# SPDX-License-Identifier: GPL-2.0
# Builds bloomctl as the file OUT. Decoders and the JSON parser are loaded when the input needs
# them, so only their headers are needed here.

TOP := $(abspath ..)
CFLAGS ?= -O2 -g
OUT ?= bloomctl
build := $(if $(filter bloomctl,$(OUT)),$(TOP)/build/tools,$(abspath $(OUT)).build)

include $(TOP)/lib/core.mk

objects := $(patsubst %.c,$(build)/%.o,$(wildcard *.c */*.c))
library := $(build)/lib/libkbloom.a
flags := -std=gnu11 -Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers -pthread \
	-D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DBLOOM_VERSION='"$(file <$(TOP)/VERSION)"' \
	-iquote . -I$(TOP)/include

$(OUT): $(objects) $(library)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(core_libs) -lm -ldl

$(build)/%.o: %.c $(TOP)/VERSION
	@mkdir -p $(@D)
	$(CC) $(flags) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(library): FORCE
	$(MAKE) -C $(TOP)/lib OUT=$(@D) static

.PHONY: FORCE
-include $(objects:.o=.d)
