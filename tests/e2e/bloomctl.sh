# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# bloomctl, command by command.

begin() {
	insmod /bloom.ko n=10000 p=1e-9 seed=1
}

test_explains_a_missing_module_or_node() {
	exits 2 "not loaded: run 'modprobe bloom'" bloomctl add x
	echo +early >/dev/bloom
	exits 2 "plain file.*'rm /dev/bloom'.*not loaded" bloomctl add x
	begin
	exits 2 "plain file.*'mknod -m 600 /dev/bloom c 10 " bloomctl add x
	is "bloomctl $(</sys/module/bloom/version)" bloomctl --version
}

test_completes_the_names_of_filters() {
	local COMP_WORDS=(bloomctl check -f m) COMP_CWORD=3

	begin
	bloomctl create my-urls m=512
	# shellcheck disable=SC1091
	. /tests/bloomctl
	_bloomctl bloomctl m -f
	is my-urls echo "${COMPREPLY[@]}"
}

test_checks_as_grep_does() {
	begin
	exits 0 '^$' bloomctl add -- one -two $'new\nline'
	is 'one -two' bloomctl check -- one three -two
	is three bloomctl check -v one three
	is 1 bloomctl check -c $'new\nline' new
	is '' bloomctl check -q one
	exits 1 '^$' bloomctl check three
	exits 1 '^$' bloomctl check </dev/null
	is 'new line,' eval "printf 'x\0new\nline' | bloomctl check -z | tr '\0' ,"
	exits 2 'cannot write to standard output: No space' eval 'bloomctl check one >/dev/full'
	exits 2 'cannot write to standard output: No space' eval 'bloomctl stats >/dev/full'
	exits 2 'no filter named none' bloomctl check -f none one
}

test_prints_runs_of_any_length() {
	begin
	seq 3000 | awk 'NR % 500 < 200 || NR * NR % 7 == 1' >some
	bloomctl add <some
	seq 3000 | bloomctl check | cmp - some
	seq 3000 | sed '/0$/G' | bloomctl check | cmp - some
	is 3000 eval 'seq 3000 | bloomctl check -v | sort -u - some | wc -l'
}

test_reads_lists_as_people_save_them() {
	local list

	begin
	for list in 'caf\303\251\nb c\n' '\357\273\277caf\303\251\r\nb c\r\n' \
		'\n\r\ncaf\303\251\n\nb c' 'caf\303\251\r\nb c\r'; do
		bloomctl clear
		# shellcheck disable=SC2059
		printf "$list" >list
		is 'café b c' eval "bloomctl claim <list | tr -d '\r'"
		is 2 bloomctl check -c café 'b c' ''
		is 2 stat_of '' items
	done
	is $'b c\r' bloomctl check < <(printf 'b c\r\n')
	exits 2 'carriage returns but no line feed' bloomctl add < <(printf 'a\rb\rc\r')
	is 2 stat_of '' items
}

test_takes_a_long_line_as_its_digest() {
	begin
	head -c 1048577 /dev/zero | tr '\0' x >long
	{ printf 'a\n\nb\n'; cat long; printf '\nc\n'; } >list
	bloomctl add <list
	is 4 bloomctl check -c <list
	printf '=sha256:%s\n' "$(sha256sum <long | cut -c-64)" >/dev/bloom
}

test_claims_each_line_once() {
	begin
	is 'a b c' bloomctl claim < <(printf 'a\nb\na\nc\nb\n')
	is d bloomctl claim a d d
	exits 1 '^$' bloomctl claim -q d
	bloomctl create loose n=10000 p=0.01 grow=0
	exits 2 'p=0.01.*bloomctl create.*--allow-loss' bloomctl claim -f loose a
	exits 0 'about [0-9]+ distinct lines were probably dropped' \
		bloomctl claim -f loose --allow-loss < <(seq 9000)
	exits 2 'line 1[0-9]{4} and the rest .* is full: [^;]* larger n$' \
		bloomctl claim -f loose --allow-loss < <(seq 20000)
}

test_creates_lists_and_removes() {
	begin
	exits 2 'give p.*or m' bloomctl create a n=10
	exits 2 'k=65 is out of range' bloomctl create a m=1M k=65
	exits 2 'max_bytes' bloomctl create a n=100G p=1%
	exits 2 'not a name' bloomctl create A m=512
	exits 2 'no group nobody' bloomctl create a m=512 --group nobody
	exits 0 '^$' bloomctl create a n=100 p=1% window=15m --group crawler --mode 640
	exits 2 'exists already' bloomctl create a m=512
	is '640 crawler' stat -c '%a %G' /dev/bloom-a
	is 900 stat_of a window
	exits 0 '^$' grep '^a .* windowed$' < <(bloomctl list)
	exits 1 '^$' as one bloomctl check -f a x
	exits 2 'no permission to write' as one bloomctl add -f a x
	exits 2 'no permission to read' as one bloomctl check x
	exits 2 'needs root.*--owner' as one bloomctl clear -f a
	exits 2 '^bloomctl: cannot create b: this needs root[^;]*; a filter in a file' \
		as one bloomctl create b m=512
	exits 2 'default filter cannot be removed' bloomctl remove /dev/bloom
	exits 2 'is open' bloomctl remove a 3</dev/bloom-a
	bloomctl remove /dev/bloom-a
	exits 2 'no filter named a' bloomctl remove a
	[[ ! -e /dev/bloom-a ]]
}

test_gives_statistics_to_people_and_programs() {
	begin
	bloomctl create b m=1Mi k=7
	bloomctl add -f b x y
	exits 0 '^$' grep 'fpr: .*textbook' < <(bloomctl stats -f b)
	exits 0 '^$' grep '^{"name":"b","m":1048576,"k":7,.*"hash":"jhash","adds":2,.*}$' \
		< <(bloomctl stats -f b --json)
	is 'bloom_items{device="bloom"} 0 bloom_items{device="bloom-b"} 2' \
		grep '^bloom_items' < <(bloomctl stats --all --prometheus)
	is "bloom_used_bytes{device=\"bloom-b\"} $(($(stat_of '' bytes) + $(stat_of b bytes)))" \
		grep ^bloom_used < <(bloomctl stats -f b --prometheus)
	# Who may not open the node reads the same figures from sysfs.
	as one bloomctl stats -f b | cmp - <(bloomctl stats -f b)
	as one bloomctl stats -f /dev/bloom-b | cmp - <(bloomctl stats -f b)
}

test_takes_a_name_for_no_file() {
	local command

	begin
	bloomctl create small n=100 p=1e-6
	bloomctl add -f /dev/bloom-small x
	is x bloomctl check -f small x
	for command in save load merge; do
		exits 2 "'bloomctl $command -f small FILE'.*'bloomctl $command ./small'" \
			bloomctl $command small
	done
	[[ ! -e small ]]
	bloomctl save ./small
	bloomctl save -f small small
	is x bloomctl check -F small x
}

# As in a container: the node has the default filter's name, and there may be no /sys.
test_asks_the_device_whatever_its_node_is_called() {
	local sys

	begin
	bloomctl create small n=100 p=1%
	bloomctl create fit n=200 p=1e-9
	cat >container <<-'END'
		mount --bind "/dev/bloom-$1" /dev/bloom
		[ "$2" = with-sys ] || mount -t tmpfs none /sys
		shift 2
		exec bloomctl "$@"
	END
	for sys in with-sys no-sys; do
		exits 0 '^$' grep '"name":"small",.*"n":100,' \
			< <(unshare -m sh container small $sys stats --json)
		exits 2 'p=0.01.*--allow-loss' unshare -m sh container small $sys claim x
		is $sys unshare -m sh container fit $sys claim $sys
	done
	is 0 stat_of '' items
}

test_lets_an_owner_manage_one_filter() {
	begin
	bloomctl create own n=1k p=1e-6 --owner one --group crawler
	bloomctl create other n=1k p=1e-6 --group crawler
	mkdir -m 777 home
	as one bash -ec 'cd home
		bloomctl add -f own kept
		bloomctl save -f own backup
		bloomctl clear -f own
		bloomctl load -f own backup
		bloomctl merge -f own backup
		bloomctl seal -f own
		bloomctl unseal -f own'
	is kept bloomctl check -f own kept
	exits 0 '^$' grep 'owner: *user 1001' < <(bloomctl stats -f own)
	exits 2 'needs root' as one bloomctl remove own
	exits 2 'needs root' as one bloomctl clear -f other
	exits 2 'needs root' as two bloomctl clear -f own
	exits 2 'needs root' as two unshare -r bloomctl clear -f own
	exits 2 'no user nobody' bloomctl create third m=512 --owner nobody
	[[ ! -e /dev/bloom-third ]]
}

test_allows_bpf_only_where_root_asks() {
	begin
	bloomctl create allowed n=1k p=1e-6 --bpf
	bloomctl create plain n=1k p=1e-6
	is '1 0 0 0' eval "stat_of allowed bpf; stat_of allowed refused; stat_of plain bpf; stat_of '' bpf"
	exits 0 '^$' grep '^bpf: .*may change it; 0 changes refused' < <(bloomctl stats -f allowed)
	exits 1 '^$' grep '^bpf:' < <(bloomctl stats -f plain)
	exits 0 '^$' grep -E '"bpf": ?(1|true)' < <(bloomctl stats -f allowed --json)
	exits 2 '--bpf is for a live filter' bloomctl create -F file n=1k p=1e-6 --bpf
	exits 2 'needs root' as one bloomctl create mine n=1k p=1e-6 --bpf
	[[ ! -e file && ! -e /dev/bloom-mine ]]
}

test_keeps_bpf_through_a_load_and_out_of_snapshots() {
	local words

	begin
	for words in p=1e-6 'p=1e-6 window=1h' kind=fingerprint; do
		# shellcheck disable=SC2086
		bloomctl create allowed n=1k $words --bpf
		bloomctl add -f allowed saved
		bloomctl save -f allowed from-allowed
		bloomctl create copy --from from-allowed
		bloomctl load -f copy from-allowed
		is 0 stat_of copy bpf
		bloomctl save -f copy from-copy
		bloomctl clear -f allowed
		bloomctl load -f allowed from-copy
		is 1 stat_of allowed bpf
		is saved bloomctl check -f allowed saved never
		bloomctl remove copy
		bloomctl create copy --from from-copy --bpf
		is 1 stat_of copy bpf
		bloomctl remove copy
		bloomctl remove allowed
	done
}

test_takes_bpf_from_insmod_for_the_default_filter_alone() {
	exits 22 'Invalid argument' insmod /bloom.ko bpf=maybe
	insmod /bloom.ko bpf=1
	bloomctl create named n=1k p=1e-6
	is '1 1 0' cat /sys/module/bloom/parameters/bpf /sys/class/misc/bloom{,-named}/bpf
}

test_moves_fingerprints_between_files_and_the_kernel() {
	begin
	bloomctl create -F file n=1k kind=fingerprint
	bloomctl create live --from file
	bloomctl add -F file a b
	bloomctl add -f live b c
	bloomctl merge -f live file
	bloomctl delete -f live b
	exits 0 '^$' grep '^live  *2 .* fingerprint  *growing$' < <(bloomctl list)
	exits 0 '^$' grep ' 1 deletes' < <(bloomctl stats -f live)
	bloomctl save -f live file
	is 'a c' bloomctl check -F file a b c
}

test_keeps_a_seal_through_a_load() {
	begin
	bloomctl add old
	bloomctl save open
	bloomctl add new
	bloomctl seal
	exits 2 "sealed.*unseal" bloomctl add more
	exits 2 "sealed.*unseal" bloomctl clear
	bloomctl save - | bloomctl create copy --from -
	is 1 stat_of copy sealed
	bloomctl load open
	is 1 stat_of '' sealed
	is old bloomctl check old new
	bloomctl unseal
	bloomctl add more
}

# part FILE FIRST LAST WORD...
part() {
	bloomctl create part n=1000 p=1% seed=1 "${@:4}"
	seq "$2" "$3" | bloomctl add -f part
	bloomctl save -f part "$1"
	bloomctl remove part
}

test_merges_only_what_fits() {
	begin
	part a 1 500
	part b 251 750
	part c 2001 2900
	part seed 1 1 seed=2
	part size 1 1 n=2000
	part grown 1 20000
	part window 1 1 window=1h
	bloomctl create all --from a
	bloomctl merge -f all a b
	is 750 bloomctl check -f all -c < <(seq 750)
	(($(stat_of all items) > 720 && $(stat_of all items) < 780))
	bloomctl save -f all before
	exits 2 "seed is not the filter's" bloomctl merge -f all seed
	exits 2 "n is not the filter's" bloomctl merge -f all size
	exits 2 'grown past one layer' bloomctl merge -f all grown
	exits 2 'has a window' bloomctl merge -f all window
	part c 2001 4500
	exits 2 'above p=0.01; --force' bloomctl merge -f all c
	bloomctl save -f all - | cmp - before
	bloomctl merge -f all --force c
	is 2500 eval 'seq 2001 4500 | bloomctl check -f all -c 2>/dev/null'
}

test_refuses_a_cut_file_before_allocating() {
	begin
	bloomctl create big m=8Mi
	bloomctl save -f big whole
	head -c 5000 whole >cut.bloom
	echo 1 >/sys/module/bloom/parameters/max_bytes
	exits 2 'cut.bloom: .*cut short: it has 5000 of' bloomctl load cut.bloom
	exits 2 'not a bloom snapshot' bloomctl load /etc/passwd
	exits 2 'cannot open missing' bloomctl load missing
	exits 2 'not a snapshot' bloomctl create copy --from /dev/bloom-big
	exits 2 'not a snapshot' bloomctl merge /dev/bloom-big
}

test_leaves_the_old_file_whole() {
	begin
	mkdir disk
	mount -t tmpfs -o size=512k none disk
	trap 'umount /tmp/disk' EXIT
	bloomctl save disk/file
	is 600 stat -c %a disk/file
	cp disk/file old
	bloomctl create big m=512Mi
	exits 2 'cannot write to .*disk/file: No space' bloomctl save -f big disk/file
	cmp old disk/file
	is file ls disk

	# The save may finish before the kill, so try until it does not.
	for _ in {1..10}; do
		cp old file
		bloomctl save -f big file &
		until [[ ! -e /proc/$!/fd/0 || $(find -L /proc/$!/fd -size +1000 2>&1) ]]; do :; done
		kill -9 $! 2>/dev/null || :
		wait $! 2>/dev/null || :
		cmp -s old file && break
		bloomctl load -f big file
	done
	cmp old file
	is 'disk file old' ls
}

test_folds_for_a_live_filter_and_takes_packed_snapshots() {
	insmod /bloom.ko fold=lower n=1000 p=1e-9
	bloomctl add Ann
	is ANN bloomctl check ANN
	exits 2 'has fold=lower' bloomctl check --fold Ann
	is 'Bo' bloomctl claim -n ANN Bo BO
	is 'ANN BO' bloomctl claim -v ANN Bo BO
	bloomctl save - | gzip >packed
	bloomctl create copy --from packed
	is 'lower ANN' eval 'stat_of copy fold; bloomctl check -f copy ANN'
	bloomctl merge -f copy packed
	bloomctl add -f copy Cy
	head -c -4 packed >short
	exits 2 'gzip data is cut short' bloomctl load -f copy short
	is CY bloomctl check -f copy CY
	bloomctl load -f copy packed
	exits 1 '^$' bloomctl check -f copy CY

	# Only a file gets its fold from the first add.
	bloomctl create plain n=1000 p=1e-9
	bloomctl add -f plain --lower Ann
	is 'none ann' eval 'stat_of plain fold; bloomctl check -f plain Ann ann'
}
