# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# bloomctl build, and the other commands on what it makes.

# More lines than wait in memory.
long=4500000

# An old filter in "out", alone in its directory.
begin() {
	mkdir out
	echo old | bloomctl build -F out/f p=1e-9
	cp out/f before
}

is_as_it_was() {
	cmp out/f before
	is f ls -A out
}

test_builds_a_list_as_add_reads_it() {
	printf 'Name,Mail\r\nAnn,ANN@example.org\r\n\r\nBob,bob@example.org' | gzip >list.gz
	exits 0 '^$' bloomctl build -F f p=1e-9 --csv -k mail --lower -i list.gz
	is 600 stat -c %a f
	is '1 1 0' bloomctl check -F f --answers ann@example.org BOB@example.org mail
	is 'f: whole, version 4' bloomctl verify f
	[[ $(bloomctl stats -F f --json) == *'"items":2,'*'"kind":"static"'* ]]
	cp list.gz a=b
	bloomctl build -F f p=1e-9 -i a=b
	is Name,Mail bloomctl check -F f Name,Mail ann@example.org
}

test_gives_the_same_bytes_for_any_order() {
	seq 300000 >list
	bloomctl build -F sorted p=0.001 seed=1 -i list
	shuf --random-source=list list | cat - list | bloomctl build -F shuffled p=0.001 seed=1
	cmp sorted shuffled
	bloomctl build -F /dev/stdout p=0.001 seed=1 <list | cmp - sorted
	is 300000 bloomctl check -F sorted -c -i list
	# One in 1024 is 977.
	[[ $(seq 300001 1300000 | bloomctl check -F sorted -c) =~ ^(9[0-9]|10[0-9])[0-9]$ ]]
}

# The sample answers as in the kernel (tests/e2e/formats.sh).
test_opens_and_gives_the_released_bytes() {
	local sample=$top/tests/data/v4-static.bloom

	is 2000 bloomctl check -F "$sample" -c < <(seq 2000)
	is f36d52c9 eval "seq 2001 50000 | bloomctl check -F '$sample' | md5sum | cut -c-8"
	seq 2000 | bloomctl build -F f p=0.01 seed=1
	cmp f "$sample"
}

test_says_that_a_list_is_empty() {
	exits 0 'the list is empty' bloomctl build -F f p=0.25 </dev/null
	exits 1 '^$' bloomctl check -F f < <(seq 1000)
}

test_names_mistakes() {
	begin
	seq 5 >list
	exits 2 'needs -F' bloomctl build p=1% -i list
	exits 2 'needs p' bloomctl build -F out/f -i list
	exits 2 'takes no n' bloomctl build -F out/f p=1% n=5 -i list
	exits 2 "'list' is no sizing word.*-i" bloomctl build -F out/f p=1% list
	exits 2 'out is a directory' bloomctl build -F out p=1% -i list
	exits 2 'hashes in missing: No such' bloomctl build -F missing/f p=1% -i list
	exits 2 'build' bloomctl create -F out/g kind=static p=1%
	exits 2 'build' bloomctl add -F out/g --create='kind=static p=1%' a
	is_as_it_was
}

test_takes_no_change_but_a_new_build() {
	local command

	begin
	for command in 'add new' 'claim new' 'delete old' clear 'merge before'; do
		# shellcheck disable=SC2086
		exits 2 'is static.*build it again' bloomctl $command -F out/f
	done
	seq 100000 >list
	exits 2 'is static.*build it again' bloomctl claim -F out/f -i list
	is '' eval 'bloomctl claim -F out/f -i list 2>/dev/null || :'
	is new bloomctl claim -n -F out/f old new
	is_as_it_was
	chmod 640 out/f
	echo new | bloomctl build -F out/f p=1e-9
	is new bloomctl check -F out/f old new
	is 640 stat -c %a out/f
	bloomctl load -F out/f before
	is old bloomctl check -F out/f old new
}

test_a_bad_line_leaves_the_old_file() {
	begin
	exits 2 'line 3.*out/f was not built' bloomctl build -F out/f p=1% --json id \
		< <(printf '%s\n' '{"id":1}' '{"id":2}' '{"id"')
	seq 99999 | gzip >cut.gz
	truncate -s 9999 cut.gz
	exits 2 'out/f was not built' bloomctl build -F out/f p=1% -i cut.gz
	exits 2 'missing.*out/f was not built' bloomctl build -F out/f p=1% -i before missing -z
	is_as_it_was
}

# The first limit is met by the result, and the second by the hashes.
test_a_full_disk_leaves_the_old_file() {
	begin
	exits 2 'File too large' eval '(ulimit -f 100; seq 200000 | bloomctl build -F out/f p=1%)'
	exits 2 'hashes in .*out: File too large' \
		eval "(ulimit -f 9000; seq $long | bloomctl build -F out/f p=1%)"
	is_as_it_was
}

test_a_kill_leaves_the_old_file() {
	local call

	need strace:strace
	strace -o /dev/null true || skip 'this needs ptrace'
	begin
	seq $long >list
	# While it gathers, while it solves, and when all but the name is there.
	for call in pwrite64 pread64:when=1000 fsync,fdatasync; do
		exits 137 '' strace -fo /dev/null -e inject="$call:signal=KILL" \
			bloomctl build -F out/f p=1% -i list
		is_as_it_was
	done
}

test_shows_progress_on_a_terminal() {
	need bsdutils:script strace:strace
	strace -o /dev/null true || skip 'this needs ptrace'
	seq $long >list
	# Progress is shown only for work that takes a while.
	script -qec "strace -fo /dev/null -e inject=pread64:delay_enter=1500 \
		bloomctl build -F f p=1% -i list" /dev/null >shown
	grep -q 'building.* [0-9]*%' shown
}
