# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The Python package and its crawler, on live filters.

test_in_kernel() {
	insmod /bloom.ko
	borrow_python
	PYTHONPATH=$PYTHONPATH:/tests/python python3 -m unittest in_kernel 2>log || fail "$(<log)"
	grep '^Ran [1-9]' log
}

# The site is a directory, with one page that appears only after a fetch of it has failed.
test_crawler() {
	local i workers=()

	insmod /bloom.ko
	borrow_python
	bloomctl create urls n=1M kind=fingerprint --group crawler
	for i in {1..60}; do
		printf '<a href="%s.html">' {1..60} late >"$i.html"
	done
	for i in 1 2 3; do
		as one python3 /examples/crawler.py -f urls "file:///tmp/$i.html" >"fetched-$i" 2>>errors &
		workers+=($!)
	done
	until grep -qs late errors || [[ -z $(jobs -pr) ]]; do sleep 0.05; done
	: >late.html
	for i in "${workers[@]}"; do wait "$i"; done
	grep -q 'late.html: .*No such file' errors
	# The workers may have given up by now, and then a later one gets the page.
	python3 /examples/crawler.py -f urls file:///tmp/{1,late}.html >fetched-4
	sort fetched-* | cmp - <(printf 'file://%s\n' /tmp/*.html | sort)
	[[ ! -e crawled.bloom ]]

	bloomctl create plain n=1M p=1e-6
	exits 1 kind=fingerprint python3 /examples/crawler.py -f plain file:///tmp/1.html
}
