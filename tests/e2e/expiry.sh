# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The one test that must wait for a minute.

test_answers_last_a_minute() {
	insmod /bloom.ko
	bloomctl create other m=512
	echo '?foo' >/dev/bloom
	echo '?foo' >/dev/bloom-other
	sleep 55
	is 0 cat /dev/bloom
	sleep 6
	exits 1 'No data available' cat /dev/bloom-other
}
