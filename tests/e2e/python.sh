# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The Python package, on live filters.

test_in_kernel() {
	insmod /bloom.ko
	borrow_python
	PYTHONPATH=$PYTHONPATH:/tests/python python3 -m unittest in_kernel 2>log || fail "$(<log)"
	grep '^Ran [1-9]' log
}
