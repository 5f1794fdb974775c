# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The README's commands that need the module, in a directory that has it.

test_commands() {
	cp /bloom.ko .
	run_page /tests/README.md guest
}
