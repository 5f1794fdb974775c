# SPDX-License-Identifier: GPL-2.0

KDIR ?= /lib/modules/$(shell uname -r)/build

.PHONY: module
module:
	@test -f '$(KDIR)/Makefile' || { \
		echo 'No kernel headers in $(KDIR). Give KDIR=, or install them:'; \
		echo '  Debian, Ubuntu:  apt install linux-headers-$(shell uname -r)'; \
		echo '  Fedora, RHEL:    dnf install kernel-devel-$(shell uname -r)'; \
		echo '  Arch:            pacman -S linux-headers'; \
		echo 'To try bloom in a virtual machine instead: make demo'; \
		exit 1; } >&2
	$(MAKE) -C '$(KDIR)' M='$(CURDIR)' modules
