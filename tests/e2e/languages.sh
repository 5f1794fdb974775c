# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The examples that claim from many tasks on one descriptor.

# Two copies of the command each claim 400 URLs, every one of them twice.
each_url_is_won_once() {
	local other

	insmod /bloom.ko
	bloomctl create urls n=1M kind=fingerprint
	{ seq 400 && seq 400; } >urls
	"$@" <urls >first &
	other=$!
	"$@" <urls >second
	wait "$other"
	sort -n first second | cmp - <(seq 400)
	is 1600 stat_of urls queries
	bloomctl seal -f urls
	exits 2 'read-only' "$@" <<<401
}

test_node() {
	borrow_python
	each_url_is_won_once /usr/bin/node /examples/claim.mjs
}

test_go() {
	each_url_is_won_once /claim-go
}
