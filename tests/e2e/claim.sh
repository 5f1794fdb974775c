# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# bloomctl's item commands on live filters. Above all, claim loses no line that it cannot write.

begin() {
	insmod /bloom.ko n=200k p=1e-9 seed=1
	seq 200000 >list
}

# accounted_for FILE...: these files hold exactly the lines of "list" that are claimed.
accounted_for() {
	cat "$@" | cmp - <(bloomctl check <list)
}

# stall SIGNAL: claim "list" into a pipe that is read, into "got", only when that has ended.
stall() {
	local status=0

	rm -f pipe
	mkfifo pipe
	# Job control leaves SIGINT as it is for a background command.
	set -m
	bloomctl claim <list >pipe &
	set +m
	exec 3<pipe
	until grep -Eqs '^pos:\s+[0-9]{6}' /proc/$!/fdinfo/0; do sleep 0.05; done
	kill -"$1" $!
	wait $! || status=$?
	cat <&3 >got
	return $status
}

test_keeps_what_a_full_disk_refuses() {
	begin
	exits 2 'No space.*; [0-9]+ new lines were not written, though claimed: see /tmp/bloomctl-' \
		eval 'bloomctl claim <list >/dev/full'
	is 600 stat -c %a bloomctl-*
	accounted_for bloomctl-*

	bloomctl clear
	rm bloomctl-*
	mkdir disk
	mount -t tmpfs -o size=100k none disk
	trap 'umount /tmp/disk' EXIT
	# With no room for the private file either, the lines go to standard error.
	exits 2 '' eval 'TMPDIR=disk bloomctl claim <list >disk/got 2>said'
	is got ls disk
	grep -v ^bloomctl: said >kept
	exits 0 '' grep "; $(wc -l <kept) new lines were not written" said
	accounted_for disk/got kept
}

test_keeps_what_a_signal_leaves_unwritten() {
	local signal

	begin
	for signal in INT TERM; do
		bloomctl clear
		exits 2 'new lines were not written' stall $signal
		accounted_for got bloomctl-*
		rm bloomctl-*
	done
}

test_keeps_what_a_closed_pipe_refuses() {
	begin
	exits 2 'Broken pipe.*not written' eval 'bloomctl claim <list | head -n1'
	seq $(($(head -n1 bloomctl-*) - 1)) >written
	(($(wc -c <written) <= 8192 + 65536))
	accounted_for written bloomctl-*
}

test_takes_fingerprints_back() {
	insmod /bloom.ko
	bloomctl create made n=200k kind=fingerprint
	bloomctl save -f made - | bloomctl load -
	seq 200000 >list
	exits 2 'not written, and so not claimed' eval 'bloomctl claim <list >/dev/full'
	is 0 stat_of '' items
	exits 2 'not written, and so not claimed' stall TERM
	accounted_for got
	bloomctl claim <list >>got
	cmp got list
}

test_reads_packed_lists_and_keys() {
	begin
	seq 5000 | gzip | bloomctl add
	is 5000 bloomctl check -c <list
	is '{"id":"a\nb"}' bloomctl claim --json id <<<$'{"id":1}\n{"id":"a\\nb"}'
	is 1 bloomctl check -c $'a\nb'
}

test_explains_refusals() {
	insmod /bloom.ko m=8k k=3
	exits 2 'line [0-9]+ and the rest were not claimed.*state a p' bloomctl claim < <(seq 5000)
	exits 0 'is full' bloomctl add < <(seq 5000)
	exits 0 'is full' bloomctl check 1
	exits 2 'kind=fingerprint' bloomctl delete 1
}

test_needs_allow_loss_for_a_loose_rate() {
	insmod /bloom.ko n=1k p=0.01
	exits 2 'p=0.01.*-f NAME.*--allow-loss' bloomctl claim a
	is a bloomctl claim --allow-loss a
}

test_hints_at_a_filter_name() {
	local said

	begin
	bloomctl create small n=100 p=1e-6
	exits 0 '^$' bloomctl add small hello
	mkdir -p /dev/pts
	mount -t devpts none /dev/pts
	trap 'umount -l /dev/pts' EXIT
	# A new terminal echoes what is written to its master.
	exec 3<>/dev/ptmx
	bloomctl add small hello 2>&3
	read -rt 10 said <&3
	[[ $said == *"'small' is taken as an item"*'-f small'* ]]
}
