# SPDX-License-Identifier: GPL-2.0

KDIR ?= /lib/modules/$(shell uname -r)/build
# What "make install" installs.
export PARTS ?= lib tools module

.PHONY: module lib tools demo shell test test-install fuzz lint bench deb install uninstall clean

module:
	@test -f '$(KDIR)/Makefile' || { \
		echo 'No kernel headers in $(KDIR). Give KDIR=, or install them:'; \
		echo '  Debian, Ubuntu:  apt install linux-headers-$(shell uname -r)'; \
		echo '  Fedora, RHEL:    dnf install kernel-devel-$(shell uname -r)'; \
		echo '  Arch:            pacman -S linux-headers'; \
		echo 'To try bloom in a virtual machine instead: make demo'; \
		exit 1; } >&2
	MAKE='$(MAKE)' packaging/build-module '$(KDIR)'

lib:
	@packaging/check-headers lib
	$(MAKE) -C lib

tools:
	@packaging/check-headers lib tools $(if $(filter no,$(JSON)),,json)
	$(MAKE) -C tools

demo shell:
	@demo/run $@

test:
	@tests/run

test-install:
	@tests/install/run

fuzz:
	@tests/fuzz/run 600

lint:
	@tests/lint

bench:
	@bench/run

deb:
	@packaging/build-deb

install: $(filter lib tools,$(PARTS))
install uninstall:
	$(MAKE) -f packaging/install.mk $@

clean:
	$(MAKE) -C lib clean
	$(MAKE) -C examples clean
	rm -f .no-kfuncs
	rm -rf build tools/bloomctl python/*.egg-info *.ko *.mod *.mod.c Module.symvers modules.order
	rm -f $(foreach dir,. filter filter/* kernel tests,$(dir)/*.o $(dir)/.*.o $(dir)/.*.cmd)
