# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The README's commands that need the module, in a directory that has it and some logs.

test_commands() {
	cp /bloom.ko .
	seq 1000 | gzip | tee one.gz >two.gz
	borrow_python
	run_page /tests/README.md guest
}
