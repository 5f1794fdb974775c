# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The exports, from a module of its own: tests/client.

test_uses_the_exports() {
	insmod /bloom.ko
	exits 19 'No such device' insmod /client.ko
	bloomctl create urls n=100 kind=fingerprint
	bloomctl add -f urls old
	insmod /client.ko
	trap 'rmmod client' EXIT
	is 1,0,0,1,0,0,0 cat /sys/module/client/parameters/results
	is 'new added' bloomctl check -f urls old new added
	exits 2 . bloomctl remove urls
	exits 1 . rmmod bloom
	trap - EXIT
	rmmod client
	bloomctl remove urls
}
