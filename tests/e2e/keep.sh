# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Keeping filters across reboots, by the commands that the units run. tests/install has the units.

state=/var/lib/bloom

# restart PARAMETER...: what a reboot does to the module and to /run.
restart() {
	[[ ! -d /sys/module/bloom ]] || rmmod bloom
	rm -rf /run/bloom
	insmod /bloom.ko n=1000 p=1e-6 "$@"
}

begin() {
	rm -rf /etc/bloom $state
	mkdir -p /etc/bloom /var/lib /run
	restart "$@"
}

# keep NAME WORDS ITEM...: start a kept filter, add the items, and save it.
keep() {
	echo "$2" >"/etc/bloom/$1.conf"
	bloomctl restore "$1"
	bloomctl add -f "/dev/bloom$([[ $1 == DEFAULT ]] || echo "-$1")" "${@:3}"
	bloomctl checkpoint "$1"
}

# The default filter gives errors through every door, and is not saved.
default_is_suspended() {
	exits 2 suspended bloomctl check saved
	exits 2 suspended bloomctl claim saved
	exits 1 'No medium' eval 'exec 3<>/dev/bloom; /bin/echo "?saved" >&3'
	exits 2 'suspended.*left as it is' bloomctl checkpoint DEFAULT
	exits 2 suspended bloomctl save copy
}

test_brings_back_each_kind_with_its_access() {
	begin
	keep urls 'n=1k kind=fingerprint owner=one group=crawler mode=640' a b
	keep DEFAULT 'n=5000 p=1e-9' c
	as one bloomctl delete -f urls a
	bloomctl checkpoint urls
	restart
	exits 0 '^$' bloomctl restore urls
	exits 0 '^$' bloomctl restore DEFAULT
	is b bloomctl check -f urls a b c
	is c bloomctl check a b c
	is 5000 stat_of '' n
	is 'one crawler 640' stat -c '%U %G %a' /dev/bloom-urls
	as one bloomctl save -f urls - >/dev/null
	is 'DEFAULT.bloom DEFAULT.words urls.bloom urls.words' ls $state
	exits 2 'needs root' as one bloomctl restore urls
	exits 2 'not the name of a kept filter' bloomctl restore ../urls
	exits 2 'other.conf is missing' bloomctl restore other
}

test_rolls_nothing_back_at_a_second_start() {
	begin
	keep urls 'n=1k p=1e-6' saved
	bloomctl add -f urls meanwhile
	chmod 640 $state/urls.bloom
	exits 0 '^$' bloomctl restore urls
	bloomctl checkpoint urls
	is 'saved meanwhile' bloomctl check -F $state/urls.bloom saved meanwhile
	is 640 stat -c %a $state/urls.bloom
}

test_takes_a_backup_that_is_put_in_place() {
	local put

	for put in cp 'cp -p' mv; do
		begin
		keep urls 'n=1k p=1e-6' old
		cp -p $state/urls.bloom backup
		bloomctl add -f urls mistake
		bloomctl checkpoint urls
		$put backup $state/urls.bloom
		exits 0 '^$' bloomctl restore urls
		is old bloomctl check -f urls old mistake
		bloomctl checkpoint urls
		is old bloomctl check -F $state/urls.bloom old mistake
	done
}

test_saves_over_no_snapshot_but_its_own() {
	begin
	keep urls 'n=1k p=1e-6' old
	cp $state/urls.bloom backup
	bloomctl add -f urls new
	cp backup $state/urls.bloom
	exits 2 'not the snapshot that /dev/bloom-urls descends from' bloomctl checkpoint urls
	cmp backup $state/urls.bloom
	is new bloomctl check -F $state/urls.bloom.unsaved new
	exits 2 'holds items that .* may lack.*--force' bloomctl restore urls
	exits 0 'urls.bloom.unsaved was set aside' bloomctl restore --force urls
	is old bloomctl check -f urls old new

	bloomctl remove urls
	bloomctl create urls n=1k p=1e-6
	exits 2 'not the filter that was restored' bloomctl checkpoint urls
	cmp backup $state/urls.bloom
}

test_goes_on_from_the_line_that_release_0_3_0_left() {
	local id stamps

	begin
	keep urls 'n=1k p=1e-6' saved
	IFS=: read -r id stamps </run/bloom/urls
	[[ $id == "$(stat_of urls id)" ]]
	echo "$id 0 0$stamps" >/run/bloom/urls
	bloomctl add -f urls upgraded
	exits 0 '^$' bloomctl checkpoint urls
	is 'saved upgraded' bloomctl check -F $state/urls.bloom saved upgraded never
}

test_sets_aside_no_save_over_another() {
	local item

	begin
	keep urls 'n=1k p=1e-6' old
	cp $state/urls.bloom backup
	for item in first second third; do
		bloomctl add -f urls $item
		cp backup $state/urls.bloom
		exits 2 'saved in' bloomctl checkpoint urls
		# The timer comes again and again, and must not fill the disk.
		bloomctl add -f urls $item-too
		exits 2 'saved in' bloomctl checkpoint urls
		[[ $item != first ]] || restart
		exits 0 'unsaved was set aside' bloomctl restore --force urls
	done
	cd $state || return
	is 'first first-too' bloomctl check -F urls.bloom.unsaved {first,second,third}{,-too}
	is 'second second-too' bloomctl check -F urls.bloom.unsaved.2 {first,second,third}{,-too}
	is 'third third-too' bloomctl check -F urls.bloom.unsaved.3 {first,second,third}{,-too}
	is 5 eval 'ls -A | wc -l'
}

test_knows_a_change_that_leaves_the_counts_alone() {
	local change

	for change in 'load -f urls other' 'add -f urls new'; do
		begin
		keep urls 'n=1k kind=fingerprint' old
		cp $state/urls.bloom backup
		cp backup other
		bloomctl delete -F other old
		bloomctl add -F other new
		# shellcheck disable=SC2086
		bloomctl $change
		cp backup $state/urls.bloom
		exits 2 'holds items that .* may lack' bloomctl restore urls
		bloomctl restore --force urls
		is old bloomctl check -f urls old new
	done
}

test_keeps_what_its_snapshot_has() {
	begin
	# The guest's root file system has no access control lists.
	mkdir state
	ln -s /tmp/state $state
	keep urls 'n=1k p=1e-6' saved
	chgrp two $state/urls.bloom
	setfacl -m u:one:r,g::--- $state/urls.bloom
	chmod 755 $state
	bloomctl add -f urls more
	bloomctl checkpoint urls
	is more as one bloomctl check -F $state/urls.bloom more
	exits 2 'Permission denied' as two bloomctl check -F $state/urls.bloom more
}

test_ends_access_that_leaves_the_configuration() {
	local name

	begin
	for name in urls DEFAULT; do
		keep $name 'n=1k p=1e-6 owner=one group=crawler mode=666' saved
		echo 'n=1k p=1e-6' >/etc/bloom/$name.conf
		bloomctl restore $name
	done
	is 'root root 600 root root 600' stat -c '%U %G %a' /dev/bloom-urls /dev/bloom
	is '-1 -1' eval "stat_of urls owner; stat_of '' owner"

	# Also where the restore fails.
	keep urls 'n=1k p=1e-6 owner=one mode=666' saved
	echo 'n=1k p=1e-6 group=crawler' >/etc/bloom/urls.conf
	echo damage >$state/urls.bloom
	exits 2 'cannot load' bloomctl restore urls
	is 'root crawler 660' stat -c '%U %G %a' /dev/bloom-urls
}

test_allows_bpf_while_the_configuration_does() {
	local name

	begin
	for name in urls DEFAULT; do
		keep $name 'n=1k p=1e-6 bpf=1' saved
		is 1 stat_of "${name#DEFAULT}" bpf
		restart
		exits 0 '^$' bloomctl restore $name
		is 1 stat_of "${name#DEFAULT}" bpf

		# It is no sizing word, so nothing is said about a change.
		echo 'n=1k p=1e-6 bpf=0' >/etc/bloom/$name.conf
		exits 0 '^$' bloomctl restore $name
		is 0 stat_of "${name#DEFAULT}" bpf
		echo 'bpf=1 n=1k p=1e-6' >/etc/bloom/$name.conf
		exits 0 '^$' bloomctl restore $name
		is 1 stat_of "${name#DEFAULT}" bpf
		is 'n=1k p=1e-6' cat $state/$name.words
	done
	bloomctl restore urls
	is 1 stat_of urls bpf
	echo 'n=1k p=1e-6' >/etc/bloom/urls.conf
	exits 0 '^$' bloomctl restore urls
	is 0 stat_of urls bpf
}

test_leaves_bpf_to_insmod_where_the_configuration_is_silent() {
	begin bpf=1
	keep DEFAULT 'n=2k p=1e-6' saved
	is 1 stat_of '' bpf
	echo 'n=2k p=1e-6 bpf=0' >/etc/bloom/DEFAULT.conf
	restart bpf=1
	bloomctl restore DEFAULT
	is 0 stat_of '' bpf
}

test_is_suspended_from_the_moment_of_loading() {
	begin
	keep DEFAULT 'n=2k p=1e-6' saved
	restart suspend=1
	default_is_suspended
	bloomctl restore DEFAULT
	is new bloomctl claim saved new

	# The first time, there is nothing to wait for.
	begin suspend=1
	keep DEFAULT 'n=2k p=1e-6' first
	is 2000 stat_of '' n
}

test_restores_a_default_filter_over_half_of_max_bytes() {
	begin max_bytes=1Mi
	keep DEFAULT 'm=6Mi k=7' saved
	restart max_bytes=1Mi m=6Mi k=7
	exits 0 '^$' bloomctl restore DEFAULT
	is saved bloomctl check saved never

	restart max_bytes=512Ki
	exits 2 'max_bytes' bloomctl restore DEFAULT
	default_is_suspended
	echo 1Mi >/sys/module/bloom/parameters/max_bytes
	bloomctl restore DEFAULT
	is saved bloomctl check saved never
}

test_sizes_a_default_filter_that_does_not_fit_beside_the_old_one() {
	begin
	rmmod bloom
	insmod /bloom.ko max_bytes=1Mi m=6Mi k=7
	keep DEFAULT 'm=7Mi k=7' saved
	is $((7 << 20)) stat_of '' m
	is saved bloomctl check -F $state/DEFAULT.bloom saved never
}

test_suspends_after_an_early_add() {
	begin
	keep DEFAULT '' saved
	restart
	echo +early >/dev/bloom
	exits 2 'holds items that .* may lack' bloomctl restore DEFAULT
	default_is_suspended
	bloomctl restore --force DEFAULT
	is saved bloomctl check saved early

	restart
	echo +early >/dev/bloom
	exits 2 'To keep them instead, move' bloomctl restore DEFAULT
	mv $state/DEFAULT.* .
	bloomctl restore DEFAULT
	is early bloomctl check saved early
}

test_suspends_after_a_typo() {
	begin
	keep DEFAULT 'n=1k p=1e-6' saved
	restart
	echo 'n=1k q=1e-6' >/etc/bloom/DEFAULT.conf
	exits 2 'DEFAULT.conf: q is not a sizing word' bloomctl restore DEFAULT
	default_is_suspended
	echo 'n=2k p=1e-6' >/etc/bloom/DEFAULT.conf
	exits 0 'DEFAULT.conf has changed' bloomctl restore DEFAULT
	is saved bloomctl check saved never
	is 1000 stat_of '' n
}

test_leaves_a_damaged_snapshot_and_no_seal() {
	local name

	begin
	for name in urls DEFAULT; do
		keep $name 'n=1k p=1e-6' saved
		cp $state/$name.bloom $name.good
		printf damage | dd of=$state/$name.bloom bs=1 seek=5000 conv=notrunc status=none
	done
	md5sum $state/* >sums
	restart
	exits 2 damaged bloomctl restore urls
	[[ ! -e /dev/bloom-urls ]]
	exits 2 damaged bloomctl restore DEFAULT
	default_is_suspended
	md5sum -sc sums

	cp DEFAULT.good $state/DEFAULT.bloom
	bloomctl restore DEFAULT
	bloomctl add more
	bloomctl checkpoint DEFAULT
	restart
	bloomctl restore DEFAULT
	is 0 stat_of '' sealed
	is 'saved more' bloomctl check saved more
}

test_misses_a_snapshot_that_has_gone() {
	begin
	keep urls 'n=1k p=1e-6' saved
	keep DEFAULT 'n=2k p=1e-6' saved
	rm $state/*.bloom
	restart
	exits 2 'urls.bloom is missing.*remove /var/lib/bloom/urls.words' bloomctl restore urls
	[[ ! -e /dev/bloom-urls ]]
	exits 2 'DEFAULT.bloom is missing' bloomctl restore DEFAULT
	default_is_suspended

	rm $state/*.words
	bloomctl restore urls
	bloomctl restore DEFAULT
	is saved bloomctl claim -f urls saved
	is saved bloomctl claim saved
	is 2000 stat_of '' n
}

test_follows_a_link_and_never_replaces_it() {
	begin
	keep urls 'n=1k p=1e-6' saved
	mkdir disk
	mv $state/urls.bloom disk
	ln -s /tmp/disk/urls.bloom $state
	restart
	mv disk unmounted
	exits 2 'link to a file that is not there' bloomctl restore urls
	[[ ! -e /dev/bloom-urls ]]
	mv unmounted disk
	bloomctl restore urls
	bloomctl add -f urls more
	bloomctl checkpoint urls
	mv disk unmounted
	exits 2 'link to a file that is not there' bloomctl checkpoint urls
	[[ -L $state/urls.bloom ]]
	is 'saved more' bloomctl check -F unmounted/urls.bloom saved more
}

test_reads_configuration_as_people_write_it() {
	local text

	begin
	for text in '# size\rn=10k # items\rp=1e-6\r' '\357\273\277n=10k\r\np=1e-6' \
		'# caf\351\nn = 10k\np\t=1e-6\n' "n=\"10k\" p='1e-6'#rate" 'n=10k p=1e-6 n=10k'; do
		# shellcheck disable=SC2059
		printf "$text" >/etc/bloom/urls.conf
		exits 0 '^$' env LC_ALL=C.UTF-8 bloomctl restore urls
		is 10000 stat_of urls n
		is 'n=10k p=1e-6' cat $state/urls.words
		bloomctl remove urls
		rm $state/*
	done
}

# refuses TEXT PATTERN
refuses() {
	# shellcheck disable=SC2059
	printf "$1" >/etc/bloom/urls.conf
	exits 2 "/etc/bloom/urls.conf.*$2" bloomctl restore urls
	[[ ! -e /dev/bloom-urls && ! -e $state/urls.bloom ]]
}

test_refuses_bad_configuration_before_making_anything() {
	begin
	refuses 'n=10k p=1e-6\r\nn=20k' 'line 2: n=20k contradicts n=10k in line 1'
	refuses 'n=100.000 p=1e-6' 'n=100.000 is not a whole number'
	refuses 'n=10 000 p=1e-6' "'000' is not of the form"
	refuses 'n= p=1e-6' 'n needs one value'
	refuses 'n="10k p=1e-6' 'closing quote'
	refuses 'n=10k' 'give p'
	refuses 'n=10k p=1e-6 kind=fingerprint' 'p does not go with'
	refuses 'n=10k p=1e-6 group=nobody' 'no group nobody'
	refuses 'n=10k p=1e-6 owner=nobody' 'no user nobody'
	refuses 'n=10k p=1e-6 mode=999' 'not an octal mode'
	refuses 'n=10k p=1e-6 bpf=yes' "bpf takes 0 or 1, not 'yes'"
	refuses '\377\376n\0=\0001\0' UTF-16
}

test_restores_a_window_once_the_clock_is_set() {
	begin
	date -s 2027-01-01 >/dev/null
	keep urls 'n=1k p=1e-6 window=1h' saved
	restart
	date -s 2037-01-01 >/dev/null
	bloomctl restore urls 2>said &
	until grep -q 'waiting .* for the clock' said || [[ -e /dev/bloom-urls ]]; do sleep 0.1; done
	sleep 0.5
	date -s '2027-01-01 00:10' >/dev/null
	wait $!
	is saved bloomctl check -f urls saved
}

# A snapshot may have been put there by hand, with no words noted.
test_carries_on_from_snapshots_of_version_1() {
	local name

	begin
	mkdir $state
	cp /tests/data/v1-grown.bloom $state/urls.bloom
	cp /tests/data/v1-fixed.bloom $state/DEFAULT.bloom
	echo 'n=100 p=0.001' | tee $state/urls.words >/etc/bloom/urls.conf
	for name in urls DEFAULT; do
		exits 0 '^$' bloomctl restore $name
		bloomctl checkpoint $name
		is "$state/$name.bloom: whole, version 4" bloomctl verify $state/$name.bloom
		is 2000 bloomctl check -F $state/$name.bloom -c < <(seq 2000)
	done
}

test_keeps_a_static_filter() {
	begin
	keep list 'n=1k p=1e-9' old
	echo new | bloomctl build -F built p=1e-9
	bloomctl load -f list built
	bloomctl checkpoint list
	restart
	bloomctl restore list
	is new bloomctl check -f list old new
	is static stat_of list kind
	rmmod bloom
	exits 22 'Invalid argument' insmod /bloom.ko kind=static p=0.01
}

test_tells_the_time_of_its_last_good_checkpoint() {
	local saved

	begin
	is 0 stat_of '' checkpoint
	keep urls 'n=1k p=1e-6 fold=lower' Ann
	saved=$(stat -c %Y $state/urls.bloom)
	is "$saved" stat_of urls checkpoint
	as one bloomctl stats --all --prometheus >got
	grep -qx "bloom_checkpoint_timestamp_seconds{device=\"bloom-urls\"} $saved" got
	grep -q 'bloom_info{device="bloom-urls",.*fold="lower"} 1' got

	touch -d '2001-01-01 00:00:00' $state/urls.bloom
	saved=$(stat -c %Y $state/urls.bloom)
	restart
	bloomctl restore urls
	is "$saved lower" eval 'stat_of urls checkpoint; stat_of urls fold'
	is ANN bloomctl check -f urls ANN
	bloomctl checkpoint urls
	(($(stat_of urls checkpoint) > saved))

	saved=$(stat_of urls checkpoint)
	sleep 1
	touch $state/urls.bloom
	exits 2 'left as it is' bloomctl checkpoint urls
	is "$saved" stat_of urls checkpoint
}
