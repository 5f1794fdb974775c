# SPDX-License-Identifier: GPL-2.0
# What is installed, and where. Run from the top of the tree, by its Makefile.

PREFIX ?= /usr/local
UDEVDIR ?= $(PREFIX)/lib/udev
UNITDIR ?= $(PREFIX)/lib/systemd/system
MODPROBEDIR ?= $(PREFIX)/lib/modprobe.d
version := $(file <VERSION)
# DKMS looks here, whatever the prefix.
source := /usr/src/bloom-$(version)

module_source := Kbuild VERSION $(filter-out %.mod.c,$(wildcard bloom*.[ch] filter/*.[ch] \
	filter/simd/*.[ch] kernel/*.[ch] include/uapi/linux/*.h))

# Each entry is FILE:DIRECTORY.
into = $(addsuffix :$(1),$(2))
programs := tools/bloomctl:$(PREFIX)/bin
scripts := packaging/systemd/bloom-keep:$(PREFIX)/libexec/bloom
files := packaging/dkms.conf:$(source) \
	$(foreach file,$(module_source),$(file):$(source)/$(dir $(file))) \
	$(call into,$(PREFIX)/include/linux,include/uapi/linux/bloom.h) \
	$(call into,$(UNITDIR),$(wildcard packaging/systemd/*@.*)) \
	$(call into,$(PREFIX)/share/doc/bloom-tools/examples,$(wildcard examples/*)) \
	man/bloom.4:$(PREFIX)/share/man/man4 man/bloomctl.8:$(PREFIX)/share/man/man8 \
	packaging/completion/bloomctl:$(PREFIX)/share/bash-completion/completions \
	packaging/60-bloom.rules:$(UDEVDIR)/rules.d \
	packaging/modprobe.d/bloom.conf:$(MODPROBEDIR) \
	packaging/sysusers.d/bloom.conf:$(PREFIX)/lib/sysusers.d

from = $(word 1,$(subst :, ,$(1)))
to = '$(DESTDIR)$(word 2,$(subst :, ,$(1)))/$(notdir $(call from,$(1)))'

define copy
@install -D -m $(2) $(call from,$(1)) $(call to,$(1))

endef

.PHONY: install uninstall list-source
install:
ifeq ($(DESTDIR),)
	@command -v dkms >/dev/null || { echo 'Install dkms first: it builds the module.' >&2; exit 1; }
endif
	@rm -rf '$(DESTDIR)$(source)'
	$(foreach entry,$(programs) $(scripts),$(call copy,$(entry),755))
	$(foreach entry,$(files),$(call copy,$(entry),644))
	@sed -i 's|@PREFIX@|$(PREFIX)|; s|@VERSION@|$(version)|' '$(DESTDIR)$(UNITDIR)'/bloom*@.service \
		'$(DESTDIR)$(source)/dkms.conf'
ifeq ($(DESTDIR),)
	mkdir -p /etc/bloom
	groupadd --force --system bloom
	dkms install bloom/$(version) $(KERNELS:%=-k %)
endif

# Snapshots, /etc/bloom and the group stay.
uninstall:
ifeq ($(DESTDIR),)
	-dkms remove bloom/$(version) --all
endif
	@rm -f $(foreach entry,$(programs) $(scripts) $(files),$(call to,$(entry)))
	@rm -rf '$(DESTDIR)$(source)' '$(DESTDIR)$(PREFIX)/share/doc/bloom-tools' \
		'$(DESTDIR)$(PREFIX)/libexec/bloom'

list-source:
	@printf '%s\n' $(module_source)
