# SPDX-License-Identifier: GPL-2.0
# Builds $(OUT)/module.a: the core and the device's files, for a process. The
# includer gives TOP, OUT and CFLAGS.

include $(TOP)/lib/core.mk

device_sources := $(patsubst %,kernel/%.c,answers atomic column device file items memory writers)
module_sources := $(core_sources) $(device_sources) $(addprefix tests/userspace/,kernel.c module.c)
module_objects := $(module_sources:%.c=$(OUT)/module/%.o)
module_headers := $(core_headers) $(wildcard $(TOP)/kernel/*.h $(TOP)/tests/userspace/*.h)
module_flags := $(core_flags) -include $(TOP)/shim/shim.h \
	-include $(TOP)/tests/userspace/kernel.h -I$(OUT)/include -iquote $(TOP)
module_link := $(OUT)/module.a $(core_libs)

# kernel.h stands in for each kernel header that is included.
$(OUT)/include/.done: $(wildcard $(TOP)/kernel/*.[ch])
	@rm -rf $(@D) && mkdir -p $(@D)/linux/sched $(@D)/asm
	@cd $(@D) && sed -nE 's,^.include <((linux|asm)/.*)>,\1,p' $^ | grep -v /types.h | xargs touch
	@touch $@

# As in the kernel, only the vector back ends have vector registers, and hweight64() is an instruction.
$(module_objects): registers := -mgeneral-regs-only -mpopcnt
$(OUT)/module/filter/simd/avx2.o: registers := $(avx2_flags)
$(OUT)/module/filter/simd/avx512.o: registers := $(avx512_flags)
$(module_objects): $(OUT)/module/%.o: $(TOP)/%.c $(module_headers) $(OUT)/include/.done
	@mkdir -p $(@D)
	$(CC) $(module_flags) $(registers) $(CFLAGS) -c -o $@ $<

$(OUT)/module.a: $(module_objects)
	rm -f $@ && $(AR) qcs $@ $^
