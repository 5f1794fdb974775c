# SPDX-License-Identifier: GPL-2.0
# Builds $(OUT)/module.a: the module's own files, for a process. The includer
# gives TOP, OUT and CFLAGS. The hashes come from the kernel source in LINUX.

LINUX ?= $(shell $(TOP)/tests/vm/kernel.sh source)
LINUX := $(LINUX)

module_files := core layers memory filter words sizing math array batch portable avx2 \
	intake stream answers file ioctl admin snapshot
module_objects := $(module_files:%=$(OUT)/bloom_%.o) $(addprefix $(OUT)/,module.o siphash.o xxhash.o)
module_headers := $(wildcard $(TOP)/bloom*.h $(TOP)/tests/userspace/*.h $(TOP)/tools/shim.h)
module_flags := -std=gnu11 -D_GNU_SOURCE -DCONFIG_X86_64 -fno-strict-aliasing -fno-strict-overflow \
	-include $(TOP)/tests/userspace/kernel.h -I$(OUT)/include -I$(TOP) -I$(TOP)/tools
# The one file that is open is read-write, and nothing here manages filters.
module_absent := $(addprefix bloom_parcel_,create answers destroy leave collect) bloom_control
module_link := -Wl,-u,module_absent $(OUT)/module.a $(module_absent:%=-Wl,--defsym=%=module_absent)

# kernel.h stands in for each kernel header that is included, but for the hashes' and the ABI's.
$(OUT)/include/.done: $(wildcard $(TOP)/bloom*.[ch])
	@rm -rf $(@D) && mkdir -p $(@D)/linux/sched $(@D)/asm/fpu
	@cd $(@D) && sed -nE 's,^.include <((linux|asm)/.*)>,\1,p' $^ $(LINUX)/lib/{sip,xx}hash.c \
		$(LINUX)/include/linux/{j,sip,xx}hash.h | grep -vE '/(types|errno|.*hash)\.h' | xargs touch
	@ln -s $(LINUX)/include/linux/{j,sip,xx}hash.h $(@D)/linux
	@touch $@

vpath %.c $(TOP) $(TOP)/tests/userspace $(LINUX)/lib
SHELL := bash

# As in the kernel, only one file has vector registers, and hweight64() is an instruction.
$(module_objects): registers := -mgeneral-regs-only -mpopcnt
$(OUT)/bloom_avx2.o: registers := -mavx2 -mbmi -mbmi2 -mpopcnt
$(module_objects): $(OUT)/%.o: %.c $(module_headers) $(OUT)/include/.done
	$(CC) $(module_flags) $(registers) $(CFLAGS) -c -o $@ $<

$(OUT)/module.a: $(module_objects)
	rm -f $@ && $(AR) rcs $@ $^
