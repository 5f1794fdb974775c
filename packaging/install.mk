# SPDX-License-Identifier: GPL-2.0
# What is installed, and where. Run from the top of the tree, by its Makefile, which gives PARTS.

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
UDEVDIR ?= $(PREFIX)/lib/udev
UNITDIR ?= $(PREFIX)/lib/systemd/system
MODPROBEDIR ?= $(PREFIX)/lib/modprobe.d
version := $(file <VERSION)
# DKMS looks here, whatever the prefix.
source := /usr/src/bloom-$(version)
# Whether to act on this machine, beyond copying files.
system := $(if $(DESTDIR),,$(filter 0,$(shell id -u)))

module_source := Kbuild VERSION filter/simd/flags.mk $(filter-out %.mod.c,$(wildcard bloom*.[ch] \
	filter/*.[ch] filter/*/*.[ch] kernel/*.[ch] include/uapi/linux/*.h))
module_source += packaging/build-module
kernel_hooks := /etc/kernel/postinst.d
programs := tools/bloomctl packaging/build-module packaging/postinst.d/bloom
examples := examples/Makefile $(filter-out %.o,$(wildcard examples/*.*))
units := $(wildcard packaging/systemd/*@.*)

# Each entry is FILE:DIRECTORY. lib/Makefile installs the library itself.
into = $(addsuffix :$(1),$(2))
lib_files := man/kbloom.3:$(PREFIX)/share/man/man3
tools_files := tools/bloomctl:$(PREFIX)/bin man/bloomctl.8:$(PREFIX)/share/man/man8 \
	man/bloom.4:$(PREFIX)/share/man/man4 \
	packaging/completion/bloomctl:$(PREFIX)/share/bash-completion/completions \
	$(call into,$(PREFIX)/share/doc/bloom-tools/examples,$(examples))
module_files := packaging/dkms.conf:$(source) \
	$(foreach file,$(module_source),$(file):$(source)/$(dir $(file))) \
	include/uapi/linux/bloom.h:$(PREFIX)/include/linux \
	$(call into,$(UNITDIR),$(units)) \
	packaging/postinst.d/bloom:$(kernel_hooks) \
	packaging/60-bloom.rules:$(UDEVDIR)/rules.d \
	$(call into,$(MODPROBEDIR),$(wildcard packaging/modprobe.d/*.conf)) \
	packaging/sysusers.d/bloom.conf:$(PREFIX)/lib/sysusers.d

from = $(word 1,$(subst :, ,$(1)))
to = '$(DESTDIR)$(word 2,$(subst :, ,$(1)))/$(notdir $(call from,$(1)))'
mode = $(if $(filter $(programs),$(call from,$(1))),755,644)
copy = $(foreach entry,$(1),$(call copy_one,$(entry),$(call mode,$(entry))))
remove = @rm -f $(foreach entry,$(1),$(call to,$(entry)))
reload_units = [ ! -d /run/systemd/system ] || systemctl daemon-reload

define copy_one
@install -D -m $(2) $(call from,$(1)) $(call to,$(1))

endef

.NOTPARALLEL:
.PHONY: install uninstall list-source have-dkms $(PARTS:%=install-%) $(PARTS:%=uninstall-%)
ifneq ($(filter-out lib tools module,$(PARTS)),)
$(error PARTS takes lib, tools and module)
endif
install: $(if $(DESTDIR),,$(if $(filter module,$(PARTS)),have-dkms)) $(PARTS:%=install-%)
uninstall: $(PARTS:%=uninstall-%)

have-dkms:
	@command -v dkms >/dev/null || { echo 'Install dkms first: it builds the module.' \
		"To leave the module out, give PARTS='lib tools'." >&2; exit 1; }

install-lib:
	@$(MAKE) -s -C lib install PREFIX='$(PREFIX)' LIBDIR='$(LIBDIR)'
	$(call copy,$(lib_files))
	$(if $(system),-ldconfig)

uninstall-lib:
	$(call remove,$(lib_files))
	@rm -f '$(DESTDIR)$(PREFIX)/include/kbloom.h' '$(DESTDIR)$(LIBDIR)'/libkbloom.* \
		'$(DESTDIR)$(LIBDIR)/pkgconfig/kbloom.pc'
	$(if $(system),-ldconfig)

install-tools:
	$(call copy,$(tools_files))

uninstall-tools:
	$(call remove,$(tools_files))
	@rm -rf '$(DESTDIR)$(PREFIX)/share/doc/bloom-tools'

# Kbuild takes every file that it finds, so none may be left from an earlier install.
# udev looks a rule's group up only when it reads the rule, so the group comes first.
install-module:
	$(if $(system),groupadd --force --system bloom)
	@rm -rf '$(DESTDIR)$(source)'
	$(call copy,$(module_files))
	@sed -i 's|@PREFIX@|$(PREFIX)|; s|@VERSION@|$(version)|' '$(DESTDIR)$(UNITDIR)'/bloom*@.service \
		'$(DESTDIR)$(source)/dkms.conf' '$(DESTDIR)$(kernel_hooks)/bloom'
ifneq ($(system),)
	$(reload_units)
	mkdir -p /etc/bloom
	[ ! -d /var/lib/dkms/bloom/$(version) ] || dkms remove bloom/$(version) --all
	dkms install bloom/$(version) $(KERNELS:%=-k %)
endif

# Snapshots, /etc/bloom and the group stay.
uninstall-module:
	$(if $(system),-dkms remove bloom/$(version) --all)
	$(call remove,$(module_files))
	@rm -rf '$(DESTDIR)$(source)'
	$(if $(system),$(reload_units))

list-source:
	@printf '%s\n' $(module_source)
