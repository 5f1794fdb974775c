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

# finishes FILE: the next run prints all that FILE lacks, and nothing else.
finishes() {
	accounted_for "$1"
	bloomctl claim <list >>"$1"
	cmp "$1" list
}

# stall SIGNAL: claim "list" into a pipe that is read, into "got", only when that has ended.
stall() {
	local status=0 items=0

	rm -f pipe
	mkfifo pipe
	# Job control leaves SIGINT as it is for a background command.
	set -m
	bloomctl claim <list >pipe &
	set +m
	exec 3<pipe
	until ((items)) && [[ $items == $(stat_of '' items) ]]; do
		items=$(stat_of '' items)
		sleep 0.3
	done
	"${@:2}"
	kill -"$1" $!
	wait $! || status=$?
	cat <&3 >got
	return $status
}

# at_once COMMAND...: it does not have to wait for a turn to lapse.
at_once() {
	timeout -s KILL 1 "$@"
}

test_leaves_unclaimed_what_a_full_disk_refuses() {
	begin
	exits 2 'No space' eval 'bloomctl claim <list >/dev/full'
	is 0 stat_of '' items

	mkdir disk
	mount -t tmpfs -o size=100k none disk
	trap 'umount /tmp/disk' EXIT
	exits 2 'No space' eval 'bloomctl claim <list >disk/got'
	is 'disk list' ls
	[[ -s disk/got ]]
	mount -o remount,size=2m disk
	finishes disk/got
}

test_leaves_unclaimed_what_a_signal_leaves_unwritten() {
	local signal

	begin
	for signal in INT TERM; do
		bloomctl clear
		exits 2 'still blocked after a signal' stall $signal
		finishes got
	done
}

test_loses_no_line_when_it_is_killed() {
	local words

	insmod /bloom.ko
	seq 200000 >list
	for words in p=1e-9 kind=fingerprint; do
		bloomctl create made n=200k $words seed=1
		bloomctl save -f made - | bloomctl load -
		bloomctl remove made
		exits 137 '' stall KILL
		finishes got
	done
}

test_leaves_unclaimed_what_a_closed_pipe_refuses() {
	begin
	exits 2 'Broken pipe' eval 'bloomctl claim <list | head -n1'
	seq "$(bloomctl check -c <list)" >written
	(($(wc -c <written) <= 8192 + 65536))
	finishes written
}

test_holds_no_turn_while_it_waits() {
	local said

	begin
	exits 137 '' stall KILL at_once bloomctl add blocked
	coproc bloomctl claim
	echo first >&"${COPROC[1]}"
	read -r said <&"${COPROC[0]}"
	at_once bloomctl add idle
	is 'blocked first idle' bloomctl check blocked "$said" idle
	kill $!
	wait
}

# lapse COMMAND...: run that while a claim is blocked in the middle of the line "long", and so has
# to give up its turn. Nobody but root can make a pipe that takes all of it.
lapse() {
	local status=0

	rm -f pipe
	mkfifo pipe
	as one bloomctl claim <long >pipe &
	exec 3<pipe
	dd bs=1 count=1 <&3 >got 2>/dev/null
	exits 1 '^$' at_once bloomctl check -i long
	"$@" >other
	cat <&3 >>got
	wait $! || status=$?
	return $status
}

test_tells_of_lines_lost_to_a_lapse() {
	begin
	chmod 666 /dev/bloom
	{ head -c 1500000 /dev/zero | tr '\0' x && echo; } >long
	exits 2 'turn lapsed, and another caller won 1 of the lines' lapse bloomctl claim -i long
	cmp got long
	cmp other long

	bloomctl clear
	exits 0 '^$' lapse bloomctl claim short
	cmp got long
	is short cat other
	is 1 bloomctl check -c -i long
}

# stop_at_write COMMAND...: become COMMAND, whose output is a pipe. That pipe sends it SIGSTOP in
# place of SIGIO, so it stops just as its write returns: a claim has printed then, and not added.
stop_at_write() {
	exec python3 -c 'if True:
		import fcntl, os, signal, sys
		reader = os.open("/proc/self/fd/1", os.O_RDONLY)
		os.set_inheritable(reader, True)
		fcntl.fcntl(reader, fcntl.F_SETOWN, os.getpid())
		fcntl.fcntl(reader, fcntl.F_SETSIG, signal.SIGSTOP)
		fcntl.fcntl(reader, fcntl.F_SETFL, os.O_ASYNC)
		os.execvp(sys.argv[1], sys.argv[1:])' "$@"
}

# stopped_in_turn COMMAND...: run that while a claim of "a" and "b" is stopped with the turn.
stopped_in_turn() {
	local status=0

	rm -f pipe
	mkfifo pipe
	stop_at_write bloomctl claim a b >pipe &
	exec 3<pipe
	until grep -q '^State:.T' /proc/$!/status; do
		kill -0 $! || return
		sleep 0.05
	done
	exits 1 '^$' bloomctl check a b
	"$@" >other
	kill -CONT $!
	wait $! || status=$?
	cat <&3 >got
	return $status
}

test_goes_on_after_the_kernel_has_ended_its_turn() {
	grep -qw hostfs /proc/filesystems || skip "only User-Mode Linux has the host's python3"
	borrow_python
	begin
	exits 2 'turn lapsed, and another caller won 1 of the items' stopped_in_turn bloomctl claim b c
	is 'a b' cat got
	is 'b c' cat other
	is 'a b c' bloomctl check a b c

	bloomctl clear
	exits 0 '^$' stopped_in_turn bloomctl claim c
	is 'a b' cat got
	is c cat other
	is 'a b c' bloomctl check a b c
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
