# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash

test_a_32_bit_program_can_use_the_ioctls() {
	insmod /bloom.ko
	bloomctl add a c
	exits 5 '^$' ask32 </dev/bloom
}
