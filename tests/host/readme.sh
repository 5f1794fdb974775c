# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# The README's commands that need no root, in a directory that has some logs.

test_commands() {
	seq 1000 | gzip | tee one.gz >two.gz
	mkdir tools
	ln -s "$top/build/programs/bloomctl" tools
	PATH=$top/build/programs:/usr/bin:$PATH PYTHONPATH=$top/build/programs/python \
		run_page "$top/README.md" host
}
