# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# The README's commands that need no root, in a directory that has some logs.

export PATH=/usr/bin:$PATH PYTHONPATH=$top/build/programs/python

# follow PAGE
follow() {
	cd "$(mktemp -dp .)" || exit
	seq 1000 | gzip | tee one.gz >two.gz
	mkdir tools
	ln -s "$top/build/programs/bloomctl" tools
	run_page "$1" host
}

test_commands() {
	follow "$top/README.md"
	seq 1000 | cmp - unique.txt
}

test_a_page_that_is_wrong_fails() {
	local slip

	for slip in 's/"pear" in/"fig" in/' 's/ *# True$//' '/^plum$/d' '/^\.\.\.$/d' \
		's/stats -F seen.bloom$/& | sed -n 1p/' 's/^import kbloom$/&, os; os.write(2, b"x")/'; do
		sed "$slip" "$top/README.md" >page
		exits 1 '\+\+\+ .got' follow "$PWD/page"
	done
}
