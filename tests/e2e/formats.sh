# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Snapshots of every released format, which must give the same answers for ever.

# opens FILE CHECKSUM: it has the items 1 to 2000, and errs on the same others as it did.
opens() {
	bloomctl create old --from "/tests/data/$1"
	is 2000 bloomctl check -f old -c < <(seq 2000)
	is "$2" eval 'seq 2001 50000 | { bloomctl check -f old || :; } | md5sum | cut -c-8'
	bloomctl remove old
}

test_version_1() {
	insmod /bloom.ko
	# Before any save, so that the window has not passed.
	date -s 2020-01-01 >/dev/null
	opens v1-fixed.bloom 5d17ee75
	opens v1-grown.bloom 6b032348
	opens v1-windowed.bloom eb6a726b
	opens v1-siphash.bloom 49503965
}

test_version_2() {
	insmod /bloom.ko
	date -s 2020-01-01 >/dev/null
	opens v2-fixed.bloom b7a456e6
	opens v2-grown.bloom 97daaa4d
	opens v2-windowed.bloom 8f62c01c
	opens v2-siphash.bloom 897c86b9
	# It errs on none, and that includes 2001 to 2600, which were deleted.
	opens v2-fingerprint.bloom d41d8cd9
}

test_version_3() {
	insmod /bloom.ko
	date -s 2020-01-01 >/dev/null
	opens v3-fixed.bloom b7a456e6
	opens v3-grown.bloom 97daaa4d
	opens v3-windowed.bloom 8f62c01c
	opens v3-siphash.bloom 897c86b9
	opens v3-fingerprint.bloom d41d8cd9
}

test_version_4() {
	insmod /bloom.ko
	date -s 2020-01-01 >/dev/null
	opens v4-fixed.bloom b7a456e6
	opens v4-grown.bloom 97daaa4d
	opens v4-windowed.bloom 8f62c01c
	opens v4-siphash.bloom 897c86b9
	opens v4-fingerprint.bloom d41d8cd9
	opens v4-in-use.bloom d41d8cd9
	opens v4-static.bloom f36d52c9
}

test_a_file_that_is_being_changed() {
	local said

	insmod /bloom.ko
	bloomctl create -F shared n=100 p=1e-9 seed=1
	coproc bloomctl claim -F shared
	seq 2000 >&"${COPROC[1]}"
	for said in {1..2000}; do read -r said <&"${COPROC[0]}"; done
	# This waits for the turn in which the last line was printed.
	bloomctl add -F shared "$said" 2001
	[[ $(bloomctl verify shared) == *unchecked* ]]
	bloomctl load shared
	is 2001 bloomctl check -c < <(seq 4000)
	kill "$COPROC_PID"
	wait
}
