# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# bloomctl's commands on filters in files.

# Of the files that this release writes.
format=4

# stat_of FILE STATISTIC
stat_of() {
	bloomctl stats -F "$1" --json | grep -oP "\"$2\":\"?\K[^,\"}]*"
}

# part FILE FIRST LAST WORD...
part() {
	bloomctl create -F "$1" "${@:4}"
	seq "$2" "$3" | bloomctl add -F "$1"
}

# same_filter FILE FILE: their first sectors also tell of each file's own past.
same_filter() {
	cmp -i 512 "$1" "$2"
}

# damage FILE OFFSET
damage() {
	printf damage | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

test_creates_and_never_overwrites() {
	exits 0 '^$' bloomctl create -F f n=1k p=1e-9
	is 600 stat -c %a f
	bloomctl add -F f kept
	exits 2 'f exists already' bloomctl create -F f n=1k p=1e-9
	exits 2 'f exists already' bloomctl create -F f --from f
	is kept bloomctl check -F f kept other
	ln -s nowhere link
	exits 2 'link exists already' bloomctl create -F link n=1k p=1e-9
	exits 2 'give p.*or m, or kind=fingerprint' bloomctl create -F g n=1k
	exits 2 'n=100.000 is not a whole number' bloomctl create -F g n=100.000 p=1%
	exits 2 'words or --from, not both' bloomctl create -F g --from f n=1k
	exits 2 'not a bloom snapshot' bloomctl create -F g --from /etc/passwd
	exits 2 'no user no-such' bloomctl create -F g n=1k p=1% --owner no-such
	exits 2 'not an octal mode' bloomctl create -F g n=1k p=1% --mode rw
	exits 2 "does not take '-'" bloomctl create -F - n=1k p=1%
	is 'f link' ls
	bloomctl create -F g --from - --mode 644 <f
	is 644 stat -c %a g
	same_filter f g
}

test_takes_no_missing_file_for_an_empty_filter() {
	local command

	for command in add check claim delete stats clear seal unseal 'save out' 'load in' 'merge in'
	do
		# shellcheck disable=SC2086
		exits 2 'missing does not exist' bloomctl $command -F missing
	done
	: >empty
	exits 2 'empty: .*cut short' bloomctl claim -F empty x
	exits 2 'not both' bloomctl check -f a -F b x
	exits 2 'for the file empty, give -F' bloomctl check -f empty x
	is empty ls
}

test_creates_a_missing_file_on_request() {
	exits 2 'f does not exist.*--create' bloomctl claim -F f a
	exits 2 'f does not exist.*--create' bloomctl add -F f a
	exits 2 'does not take --create' bloomctl check -F f --create a
	exits 2 'needs -F' bloomctl add --create a
	exits 2 'no/f.*No such file' bloomctl add -F no/f --create a
	exits 2 'needs -k' bloomctl add -F f --create -d,
	is '' ls -A
	is 'a b' bloomctl claim -F f --create a b a
	is c bloomctl claim -F f --create a c
	is 600 stat -c %a f
	is fingerprint stat_of f kind
	is 1 stat_of f grow
	bloomctl add -F g --create </dev/null
	is "g: whole, version $format" bloomctl verify g

	part other 1 10 n=1k p=1e-9
	bloomctl add -F other --create 11
	is 11 bloomctl check -F other -c < <(seq 20)
	is bloom stat_of other kind
	echo text >notes
	exits 2 'notes: ' bloomctl add -F notes --create a
	is text cat notes
}

# claim_at_once FILE: six writers with --create win each line of "list" once.
claim_at_once() {
	local writer writers=()

	for writer in {1..6}; do
		{ bloomctl claim -F "$1" --create <list >"got$writer" 2>>said || (($? == 1)); } &
		writers+=($!)
	done
	for writer in "${writers[@]}"; do wait "$writer" || fail "$(<said)"; done
	sort -n got? | cmp - list
	is 2000 stat_of "$1" items
}

test_creates_a_file_for_half_the_lines_of_its_input() {
	seq 1000001 4000000 >list
	bloomctl add -F redirected --create <list
	bloomctl add -F named --create -i list list
	head -n 99 list | bloomctl add -F piped --create
	bloomctl add -F worded --create=n=1k <list
	is 2000000 stat_of redirected first_n
	is 3000000 stat_of named first_n
	is 1000000 stat_of piped first_n
	is 1000 stat_of worded first_n
	is 3000000 bloomctl check -c -F redirected <list
}

# Two workers add at once, but not past a refusal.
# Two threads race, so this puts the refusal at many places in their chunks.
test_adds_nothing_after_the_line_that_is_refused() {
	local n room

	seq 1500000 >list
	for n in {500..1200..50}k; do
		bloomctl create -F "$n" n="$n" kind=fingerprint grow=0
		room=$(stat_of "$n" room)
		exits 2 "line $((room + 1)) and the rest were not done" bloomctl add -F "$n" <list
		is "$room" bloomctl check -c -F "$n" <list
		is "$room" bloomctl check -c -F "$n" < <(head -n "$room" list)
	done
}

test_creates_one_file_for_several_at_once() {
	seq 2000 >list
	for _ in {1..5}; do
		rm -rf new
		mkdir new
		claim_at_once new/f
		is f ls -A new
	done
	is '' cat said
}

# As mktemp leaves it.
test_creates_in_an_empty_file() {
	install -m 640 /dev/null f
	install -m 604 /dev/null g
	is 'a b' bloomctl claim -F f --create a b a
	is c bloomctl claim -F f --create a c
	bloomctl create -F g n=1k p=1e-9
	is bloom stat_of g kind
	exits 2 'g exists already' bloomctl create -F g n=1k p=1e-9
	is '640 604' stat -c %a f g
	is 'f g' ls -A
}

test_creates_through_a_dangling_link() {
	mkdir links real
	ln -s ../real/f links/last
	ln -s links/last first
	bloomctl add -F first --create a
	[[ -L first && -L links/last ]]
	is a bloomctl check -F real/f a b
	is 600 stat -c %a real/f
	is f ls -A real
	ln -s no/f astray
	exits 2 'No such file' bloomctl add -F astray --create a
}

test_creates_in_one_empty_file_for_several_at_once() {
	seq 2000 >list
	mkdir new
	for _ in {1..5}; do
		install -m 640 /dev/null new/f
		claim_at_once new/f
		is f ls -A new
		is 640 stat -c %a new/f
	done
}

test_creates_through_one_dangling_link_for_several_at_once() {
	seq 2000 >list
	mkdir new
	ln -s new/f link
	for _ in {1..5}; do
		rm -f new/f
		claim_at_once link
		is f ls -A new
		[[ -L link ]]
	done
}

test_gives_only_the_statistics_that_a_file_has() {
	local json name changes

	part f 1 100 n=1000 kind=fingerprint
	json=$(bloomctl stats -F f --json)
	for name in adds queries hits deletes suspended max_bytes used_bytes; do
		[[ $json != *"\"$name\":"* ]] || fail "it gives $name: $json"
	done
	(($(stat_of f room) >= 900))
	changes=$(stat_of f changes)
	bloomctl add -F f more
	(($(stat_of f changes) > changes))
}

# with_wall_clock OFFSET COMMAND...: the boot clock and the files' times stay true.
with_wall_clock() {
	DONT_FAKE_MONOTONIC=1 FAKETIME_DONT_FAKE_MONOTONIC=1 NO_FAKE_STAT=1 faketime -f "$@"
}

need_a_wall_clock_to_set() {
	local boot_clock='import time; print(int(time.clock_gettime(time.CLOCK_BOOTTIME)))'

	need faketime:faketime python3:/usr/bin/python3
	(($(with_wall_clock +2h date +%s) > $(date +%s) + 3600))
	(($(with_wall_clock +2h /usr/bin/python3 -c "$boot_clock") < $(cut -d. -f1 /proc/uptime) + 3600)) ||
		skip 'this faketime sets the boot clock too'
}

test_keeps_a_window_in_use_when_the_clock_is_set_forward() {
	need_a_wall_clock_to_set
	bloomctl create -F f n=1k p=1e-9 window=1h
	mkfifo lines
	bloomctl claim -F f <lines >won &
	exec 3>lines
	echo early >&3
	until bloomctl check -F f -q early; do sleep 0.05; done
	is early with_wall_clock +2h bloomctl check -F f early
	is late with_wall_clock +2h bloomctl claim -F f early late
	printf '%s\n' early late >&3
	exec 3>&-
	wait $!
	is early cat won
}

test_keeps_a_window_at_rest_when_the_clock_is_set_forward() {
	need_a_wall_clock_to_set
	bloomctl create -F f n=1k p=1e-9 window=1h
	bloomctl add -F f early
	is early with_wall_clock +2h bloomctl check -F f early
	is late with_wall_clock +2h bloomctl claim -F f early late
	is 'early late' bloomctl check -F f early late
}

test_moves_a_window_on_when_the_clock_is_set_back() {
	need_a_wall_clock_to_set
	bloomctl create -F f n=1k p=1e-9 window=1s
	bloomctl add -F f early
	sleep 1.6
	exits 1 '^$' with_wall_clock -2h bloomctl check -F f early
}

test_clears_seals_saves_and_loads() {
	local command

	part f 1 5000 n=100 p=1e-6
	bloomctl save -F f old
	bloomctl save -F f - | cmp - old
	bloomctl add -F f new
	bloomctl seal -F f
	for command in 'add x' 'claim x' clear 'merge old'; do
		# shellcheck disable=SC2086
		exits 2 'sealed.*unseal' bloomctl $command -F f
	done
	bloomctl load -F f - <old
	is 1 stat_of f sealed
	is 5000 bloomctl check -F f 5000 new
	bloomctl unseal -F f
	head -c 9000 old >cut.bloom
	exits 2 'cannot load cut.bloom: .*cut short' bloomctl load -F f cut.bloom
	same_filter f old
	bloomctl clear -F f
	exits 1 '^$' bloomctl check -F f 5000
	is 1 stat_of f layers
}

test_merges_each_kind() {
	local kind

	for kind in p=1e-6 kind=fingerprint; do
		mkdir $kind
		cd $kind || return
		part a 1 500 n=1000 seed=1 $kind
		part b 251 750 n=1000 seed=1 $kind
		part c 751 800 n=1000 seed=1 $kind
		part stranger 1 1 n=1000 seed=2 $kind
		bloomctl create -F all --from a
		bloomctl merge -F all a - <b
		is 750 bloomctl check -F all -c < <(seq 2000)
		exits 2 "seed is not.*files before stranger are merged" \
			bloomctl merge -F all c stranger
		is 800 bloomctl check -F all -c < <(seq 2000)
		cd ..
	done
	is 800 stat_of kind=fingerprint/all items
	exits 2 "kind is not the filter's" bloomctl merge -F p=1e-6/all kind=fingerprint/a
}

test_merges_one_set_in_any_order_into_the_same_room() {
	local i

	bloomctl create -F all n=100k kind=fingerprint seed=1
	for i in {1..12}; do
		bloomctl create -F "$i" n=100k kind=fingerprint seed=1
		seq "$i" 999999 >random
		shuf -i 1-100000 --random-source=random | bloomctl add -F "$i"
		# Both ways, as among machines that pass their filters around.
		bloomctl merge -F "$i" all
		bloomctl merge -F all "$i"
		is 100000 stat_of all items
	done
	is 100000 bloomctl check -F all -c < <(seq 200000)
	seq 100000 | bloomctl delete -F all
	is 0 stat_of all items
}

test_merges_past_p_only_by_force() {
	part a 1 9000 n=10k p=1% seed=1
	part b 10001 19000 n=10k p=1% seed=1
	cp a before
	exits 2 'above p=0.01; --force' bloomctl merge -F a b
	cmp a before
	bloomctl merge -F a --force b
	is 9000 eval 'seq 10001 19000 | bloomctl check -F a -c 2>/dev/null'
	is 1 stat_of a full
}

test_verifies_every_part() {
	local offset size

	part whole 1 5000 n=5000 p=1e-6 seed=1
	seq 5001 6000 >list
	is "whole: whole, version $format" bloomctl verify whole
	is "standard input: whole, version $format" bloomctl verify - <whole
	size=$(stat -c %s whole)
	# These bytes are zeros at rest, and hold nothing that a writer needs.
	for offset in 5000 $((size - 30)); do
		cp whole bad
		damage bad "$offset"
		exits 2 'bad: .*damaged' bloomctl verify bad
	done
	for offset in 24 2000 20000 $((size - 4112)) $((size - 6)); do
		cp whole bad
		damage bad "$offset"
		exits 2 'bad: .*damaged' bloomctl verify whole bad whole
		# A writer checks only the parts that it needs, and hides no damage in the others.
		bloomctl add -F bad x 2>/dev/null || (($? == 2))
		exits 2 damaged bloomctl verify bad
		exits 2 damaged eval 'bloomctl add -F bad <list'
		exits 2 damaged bloomctl verify bad
	done
	exits 2 'cut short' bloomctl verify - < <(head -c 9000 whole)
	exits 2 'cannot open missing' bloomctl verify -F missing whole
}

test_gives_no_answer_from_damaged_bytes() {
	local item answered=0 refused=0

	part f 1 100 n=5000 kind=fingerprint seed=1
	dd if=/dev/zero of=f bs=4096 seek=2 count=1 conv=notrunc status=none
	for item in {1..100}; do
		if bloomctl check -F f -q "$item" 2>said; then
			((++answered))
		else
			grep -q damaged said
			((++refused))
		fi
	done
	((answered > 70 && refused > 0))
	exits 2 damaged bloomctl check -F f -v < <(seq 100)
}

test_keeps_links_and_modes_and_survives_a_full_disk() {
	mkdir real
	part real/f 1 10 n=100k p=1e-6
	chmod 640 real/f
	ln -s real/f link
	bloomctl add -F link more
	[[ -L link ]]
	is 640 stat -c %a real/f
	is more bloomctl check -F real/f more
	cp real/f before
	exits 2 'File too large.*left as it was' eval '(ulimit -f 100; bloomctl clear -F link)'
	cmp real/f before
	is f ls -A real
	bloomctl clear -F link
	[[ -L link ]]
	is 640 stat -c %a real/f
}

test_changes_a_file_where_it_lies() {
	part f 1 10 n=1k kind=fingerprint
	ln f same
	seq 11 5000 | bloomctl add -F f
	bloomctl claim -F f -q 5001
	bloomctl delete -F f 1
	bloomctl seal -F f
	[[ f -ef same ]]
	is 5000 bloomctl check -F same -c < <(seq 6000)
	is 1 stat_of same sealed
}

# A limit on file sizes stands for the disk.
test_keeps_what_it_took_when_it_cannot_grow() {
	local kind said

	seq 100000 >list
	for kind in p=1e-9 kind=fingerprint; do
		bloomctl create -F $kind n=1k seed=1 $kind
		said=$(ulimit -f 100; ! bloomctl claim -F $kind <list 2>&1 > >(cat >/dev/null))
		[[ $said =~ line\ ([0-9]+)\ and\ the\ rest.*(space|disk|large) ]] || fail "$said"
		is "$kind: whole, version $format" bloomctl verify $kind
		tail -n "+${BASH_REMATCH[1]}" list >rest
		bloomctl claim -F $kind <list | cmp - rest
	done
}

test_saves_a_file_over_itself_after_another_writer() {
	part f 1 10 n=1k p=1e-9
	part newer 1 20 n=1k p=1e-9
	exec 3<f
	flock 3
	bloomctl save -F f f 2>said 3<&- &
	until grep -qs 'waiting for another writer' said; do sleep 0.05; done
	mv newer f
	exec 3<&-
	wait $!
	is 20 bloomctl check -F f -c < <(seq 30)
}

# As on some FUSE mounts, which have no files without a name either.
test_creates_where_there_are_no_links() {
	local limited=(strace -fo /dev/null -e 'inject=?link,linkat:error=EPERM'
		-e inject=renameat2:error=EINVAL -e 'inject=?access,?faccessat,?faccessat2:error=ENOENT')

	need strace:strace
	"${limited[@]}" bloomctl create -F f n=1k p=1e-9
	"${limited[@]}" bloomctl add -F f kept
	"${limited[@]}" bloomctl save -F f copy
	is kept bloomctl check -F copy kept other
	is 'copy f' ls -A
}

test_works_on_when_nobody_reads_its_notes() {
	bloomctl create -F f n=1k p=1e-9
	exec 3> >(:)
	wait $!
	printf 'a\rb\nc\n' | bloomctl add -F f 2>&3
	is c eval "printf 'd\\re\\nc\\n' | bloomctl check -F f 2>&3"
	exits 2 '^$' eval 'bloomctl add -F missing x 2>&3'
	# Its output is another matter, as with grep.
	exits 141 '^$' eval 'bloomctl check -F f c >&3'
}

test_writers_take_turns() {
	local writer

	bloomctl create -F f n=10k p=1e-9
	exec 3<f
	flock 3
	for writer in 1 2 3 4; do
		seq 5000 | bloomctl claim -F f >got$writer 2>said$writer 3<&- &
	done
	until [[ $(cat said? | grep -c 'waiting for another writer') == 4 ]]; do sleep 0.05; done
	exits 1 '^$' bloomctl check -F f 1
	exec 3<&-
	wait
	sort -n got? | cmp - <(seq 5000)
}

# The lock is refused three times. The clock stands still, so that the wait is short on any machine.
test_a_short_wait_is_silent() {
	local command

	need strace:strace faketime:faketime
	bloomctl create -F f n=1k p=1e-9
	cp f other
	for command in 'add -F f x' 'clear -F f' 'load -F f other' 'merge -F f other' \
		'save -F other f' 'seal -F f'; do
		# shellcheck disable=SC2086
		exits 0 '^$' strace -fo calls -e inject=flock:error=EAGAIN:when=1..3 \
			faketime -f '2020-01-01 00:00:00' bloomctl $command
		is 3 grep -c INJECTED calls
	done
}

# opens FILE CHECKSUM [UNCHECKED-PARTS]
# It answers as in the kernel (tests/e2e/formats.sh), also after a change.
opens() {
	local file

	cp "${top:?}/tests/data/$1" old
	if [[ $3 ]]; then
		[[ $(bloomctl verify old) == "old: version ${1:1:1}, whole but for $3 parts "* ]]
	else
		is "old: whole, version ${1:1:1}" bloomctl verify old
	fi
	cp old new
	chmod u+w new
	faketime 2020-01-01 bloomctl seal -F new
	is "new: whole, version $format" bloomctl verify new
	for file in old new; do
		is 2000 faketime 2020-01-01 bloomctl check -F $file -c < <(seq 2000)
		is "$2" eval "{ seq 2001 50000 | faketime 2020-01-01 bloomctl check -F $file || :; } |
			md5sum | cut -c-8"
	done
	cmp old "$top/tests/data/$1"

	cat old >new
	exits 1 '' faketime 2020-01-01 bloomctl check -F new added claimed
	faketime 2020-01-01 bloomctl add -F new added
	is claimed faketime 2020-01-01 bloomctl claim -F new --allow-loss 1 added claimed
	is 2002 faketime 2020-01-01 bloomctl check -F new -c < <(seq 2000; echo added; echo claimed)
	is "new: whole, version $format" bloomctl verify new
	rm -f old new
}

# The clock is set to before any save, so that no window has passed.
test_opens_every_released_format() {
	need faketime:faketime
	opens v1-fixed.bloom 5d17ee75
	opens v1-grown.bloom 6b032348
	opens v1-windowed.bloom eb6a726b
	opens v1-siphash.bloom 49503965
	opens v2-fixed.bloom b7a456e6
	opens v2-grown.bloom 97daaa4d
	opens v2-windowed.bloom 8f62c01c
	opens v2-siphash.bloom 897c86b9
	opens v2-fingerprint.bloom d41d8cd9
	opens v3-fixed.bloom b7a456e6
	opens v3-grown.bloom 97daaa4d
	opens v3-windowed.bloom 8f62c01c
	opens v3-siphash.bloom 897c86b9
	opens v3-fingerprint.bloom d41d8cd9
	opens v3-many-layers.bloom d41d8cd9
	# Their writers were killed. The second has flag 32, and a part whose sum is wrong.
	opens v3-in-use.bloom d41d8cd9 3
	opens v3-unmarked.bloom d41d8cd9 5
	opens v4-fixed.bloom b7a456e6
	opens v4-grown.bloom 97daaa4d
	opens v4-windowed.bloom 8f62c01c
	opens v4-siphash.bloom 897c86b9
	opens v4-fingerprint.bloom d41d8cd9
	opens v4-in-use.bloom d41d8cd9 5
}

test_changes_no_byte_for_a_refused_delete() {
	local sample

	for sample in "$top"/tests/data/v[123]-grown.bloom; do
		cat "$sample" >f
		exits 2 'cannot delete' bloomctl delete -F f 1
		exits 2 'cannot delete' bloomctl delete -F f < <(seq 100)
		cmp f "$sample"
	done
}

test_changes_no_byte_of_a_sealed_file() {
	local sample

	gcc -Wall -Werror -o seal "$top/tests/programs/seal.c" -lxxhash
	for sample in "$top"/tests/data/v[123]-grown.bloom; do
		./seal <"$sample" >sealed
		cp sealed f
		exits 2 'is sealed' bloomctl add -F f new
		exits 2 'is sealed' bloomctl add -F f --lower new
		exits 2 'is sealed' bloomctl add -F f < <(seq 3000 3100)
		cmp f sealed
		exits 2 'is sealed' bloomctl claim -F f --allow-loss 1 new
		exits 2 'is sealed' bloomctl claim -F f --allow-loss 1 < <(seq 3000 3100)
		cmp f sealed
	done
}

test_checks_a_version_1_file_whole() {
	cat "$top/tests/data/v1-grown.bloom" >f
	damage f 9000
	exits 2 damaged bloomctl verify f
	exits 2 damaged bloomctl check -F f 1
}
