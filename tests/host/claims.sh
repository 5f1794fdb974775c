# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Files that fill up, output that fails, and runs that are killed: only printed lines are claimed.

kinds=(p=1e-9 kind=fingerprint)

begin() {
	rm -f f
	bloomctl create -F f seed=1 "$@"
}

# saved_is FILE: of the lines of "list", the filter holds those of FILE, which are the first ones.
saved_is() {
	{ bloomctl check -F f <list 2>/dev/null || :; } | cmp - "$1"
	head -n "$(wc -l <"$1")" list | cmp - "$1"
}

# ends_at_the_cut PATTERN COMMAND...: it fails so, and just the lines before the one it names are saved.
ends_at_the_cut() {
	local said status=0

	said=$("${@:2}" 2>&1 >/dev/null) || status=$?
	[[ $status == 2 && $said =~ line\ ([0-9]+)\ and\ the\ rest\ were\ not\ claimed:.*$1 ]] ||
		fail "'${*:2}' gave $status and '$said'"
	head -n $((BASH_REMATCH[1] - 1)) list >saved
	saved_is saved
}

# none_is_lost: each line of "list" that the filter holds is in "got".
none_is_lost() {
	{ bloomctl check -F f <list || (($? == 1)); } >saved
	LC_ALL=C sort got >sorted
	is 0 eval 'LC_ALL=C sort saved | LC_ALL=C comm -23 - sorted | wc -l'
}

# soon COMMAND...: it succeeds within ten seconds.
soon() {
	for _ in {1..500}; do
		! "$@" || return 0
		sleep 0.02
	done
	fail "'$*' never succeeded"
}

# is_asleep PID: so are all its threads, and they have not run for a while.
is_asleep() {
	local before

	before=$(cat /proc/"$1"/task/*/status | grep -E '^State|ctxt')
	sleep 0.1
	[[ $before != *State:?[^S]* &&
		$before == "$(cat /proc/"$1"/task/*/status | grep -E '^State|ctxt')" ]]
}

# kill_9 PID: it was still running.
kill_9() {
	local status=0

	kill -KILL "$1"
	wait "$1" 2>/dev/null || status=$?
	is 137 echo $status
}

# stall SIGNAL: claim "list" into a pipe that is read only after the signal has ended that.
stall() {
	need python3:python3
	python3 - "$1" <<'END'
import os, signal, subprocess, sys, time

lines = os.open("list", os.O_RDONLY)
claim = subprocess.Popen(["bloomctl", "claim", "-F", "f"], stdin=lines, stdout=subprocess.PIPE)
while claim.poll() is None and os.lseek(lines, 0, os.SEEK_CUR) < 300000:
    time.sleep(0.01)
claim.send_signal(signal.Signals[sys.argv[1]])
claim.wait(60)
open("got", "wb").write(claim.stdout.read())
sys.exit(claim.returncode)
END
}

test_keeps_the_order_and_the_first_of_each() {
	local kind

	# Repeats come at every distance, within a chunk and across several.
	awk 'BEGIN { srand(1); for (i = 0; i < 400000; i++) print int(i - 2 ^ (rand() * 18)) }' >list
	awk '!seen[$0]++' list >first
	for kind in "${kinds[@]}"; do
		begin n=1k "$kind"
		bloomctl claim -F f <list | cmp - first
		exits 1 '^$' bloomctl claim -F f <list
		begin n=1M "$kind"
		taskset -c 0 bloomctl claim -F f < <(cat list) | cmp - first
	done
}

test_loses_nothing_to_a_full_disk() {
	local kind

	seq 1000000 >list
	for kind in "${kinds[@]}"; do
		begin n=100k "$kind"
		ends_at_the_cut 'No space left on device' eval 'bloomctl claim -F f <list >/dev/full'
		exits 2 'item 1 and the rest were not claimed' eval 'bloomctl claim -F f 1 >/dev/full'
		saved_is /dev/null
	done
}

# A limit on file sizes fails a write in mid-line, as a full disk does.
test_leaves_no_part_of_a_line_in_a_file() {
	local kind

	seq -f '%090.0f' 100000 >list
	for kind in "${kinds[@]}"; do
		begin n=100k "$kind"
		ends_at_the_cut 'File too large' eval '(ulimit -f 2000; bloomctl claim -F f <list >got)'
		is $((2000 * 1024 / 91)) wc -l <got
		saved_is got
		bloomctl claim -F f <list >>got
		cmp got list
	done
}

test_loses_only_what_a_reader_took_with_it() {
	local kind

	seq 1000000 >list
	for kind in "${kinds[@]}"; do
		begin n=1M "$kind"
		ends_at_the_cut 'Broken pipe' eval 'bloomctl claim -F f <list | head -n1'
		# What head read, and what the pipe held.
		(($(wc -c <saved) <= 8192 + 16 * $(getconf PAGESIZE)))
	done
}

test_cuts_no_line_when_a_signal_finds_it_blocked() {
	local kind run

	for run in 'SIGTERM 7' 'SIGINT 5001' 'SIGHUP 100001'; do
		seq -f "%0${run#* }.0f" $((3000000 / ${run#* })) >list
		for kind in "${kinds[@]}"; do
			begin n=1M "$kind"
			ends_at_the_cut 'blocked after a signal' stall "${run% *}"
			[[ -s got ]]
			saved_is got
		done
	done
}

test_saves_when_a_signal_finds_it_waiting() {
	local kind status

	mkfifo in out
	for kind in "${kinds[@]}"; do
		begin n=1k "$kind"
		bloomctl claim -F f <in >out &
		exec 3>in 4<out
		printf 'a\nb\nunfinished' >&3
		is 'a b' head -n2 <&4
		kill $!
		status=0
		wait $! || status=$?
		is 143 echo $status
		is 'a b' bloomctl check -F f a b unfinished
		exec 3>&- 4<&-
	done
}

test_prints_each_line_once_among_several() {
	local kind writer writers

	seq 200000 >list
	for writer in 1 2 3 4; do
		awk -v seed=$writer 'BEGIN { srand(seed) } { print int($0 / 50000), rand(), $0 }' list |
			LC_ALL=C sort | cut -d' ' -f3 >list$writer
	done
	for kind in "${kinds[@]}"; do
		begin n=1k "$kind"
		writers=()
		: >got
		# Two append to one file, and two have pipes, which make for many short turns.
		for writer in 1 2; do
			{ dd status=none bs=9999 <list$writer | bloomctl claim -F f >>got || (($? == 1)); } &
			writers+=($!)
		done
		for writer in 3 4; do
			{ bloomctl claim -F f <list$writer | cat >piped$writer || (($? == 1)); } &
			writers+=($!)
		done
		for writer in "${writers[@]}"; do wait "$writer"; done
		sort -n got piped? | cmp - list
		saved_is list
		is 'f: whole, version 4' bloomctl verify f
		bloomctl stats -F f | grep -q 'grown from a first n of 1000'
	done
}

test_lets_others_in_while_its_input_is_idle() {
	local kind

	mkfifo in
	for kind in "${kinds[@]}"; do
		begin n=1k "$kind"
		bloomctl claim -F f <in >got &
		exec 3>in
		printf 'a\nb\n' >&3
		soon bloomctl check -F f -q b
		is c timeout 10 bloomctl claim -F f a c
		# The other writer makes it grow, and this one has to follow.
		seq 5000 | timeout 10 bloomctl add -F f
		printf 'c\n5000\nd\nunfinished' >&3
		soon bloomctl check -F f -q d
		kill_9 $!
		exec 3>&-
		is 'a b d' cat got
		is unfinished timeout 10 bloomctl claim -F f a b c d 5000 unfinished
	done
}

test_follows_a_filter_that_is_replaced_while_it_is_idle() {
	local kind

	mkfifo in out
	for kind in "${kinds[@]}"; do
		begin n=1k "$kind"
		bloomctl claim -F f <in >out &
		exec 3>in 4<out
		echo a >&3
		is a head -n1 <&4
		timeout 10 bloomctl clear -F f
		printf 'a\nb\n' >&3
		exec 3>&-
		is 'a b' cat <&4
		wait $!
		is 'a b' bloomctl check -F f a b c
	done
}

test_prints_what_it_claims_once_a_seal_is_off() {
	mkfifo in
	begin n=1k kind=fingerprint
	bloomctl add -F f old
	bloomctl seal -F f
	exits 2 'item 1 and the rest.*sealed' bloomctl claim -F f old
	bloomctl claim -F f <in >got &
	exec 3>in
	soon is_asleep $!
	bloomctl unseal -F f
	printf 'old\nnew\n' >&3
	exec 3>&-
	wait $!
	is new cat got
}

test_holds_no_turn_and_loses_no_line_while_blocked() {
	local kind

	seq 300000 >list
	mkfifo out
	for kind in "${kinds[@]}"; do
		begin n=1k "$kind"
		bloomctl claim -F f <list >out &
		exec 4<out
		soon bloomctl check -F f -q 1
		soon is_asleep $!
		is other timeout 10 bloomctl claim -F f 1 other
		kill_9 $!
		cat <&4 >got
		saved_is got
		bloomctl claim -F f <list >>got
		cmp got list
	done
}

# Both find the pipe empty, and then wait for a third, which is stopped during its turn.
test_holds_no_turn_when_another_has_filled_its_pipe() {
	local writer writers=() holder

	need strace:strace
	begin n=100k kind=fingerprint
	mkfifo in1 in2 out
	exec 4<>out
	for writer in 1 2; do
		bloomctl claim -F f <in$writer >out 4<&- &
		writers+=($!)
	done
	exec 5>in1 6>in2
	soon is_asleep "${writers[0]}"
	soon is_asleep "${writers[1]}"
	strace -Do /dev/null -P "$(pwd -P)/got" -e inject=write:signal=STOP \
		bloomctl claim -F f x >got 5>&- 6>&- &
	holder=$!
	soon test -s got
	seq 100000 108000 | tee list | dd status=none bs=64k iflag=fullblock >&5
	seq 200000 208000 | tee -a list | dd status=none bs=64k iflag=fullblock >&6
	exec 5>&- 6>&-
	sleep 0.3
	kill_9 $holder
	soon bloomctl check -F f -q 100000 200000
	sleep 0.3
	is other timeout -s KILL 5 bloomctl claim -F f other
	head -n "$(wc -l <list)" <&4 | sort | cmp - list
}

# long_lines FIRST LAST: no pipe takes one of these at once, unless root has enlarged it.
long_lines() {
	local number

	for number in $(seq "$1" "$2"); do
		printf '%d ' "$number"
		head -c 3000000 /dev/zero | tr '\0' x
		echo
	done
}

# unprivileged COMMAND...: it cannot enlarge a pipe past the system's limit.
unprivileged() {
	if ((EUID)); then
		"$@"
	else
		setpriv --bounding-set -sys_resource,-sys_admin "$@"
	fi
}

test_lets_its_reader_change_the_filter_within_a_long_line() {
	begin n=1k kind=fingerprint
	{ echo a && long_lines 1 3 && echo b; } >list
	unprivileged timeout -s KILL 30 bloomctl claim -F f <list | {
		# The claim is now within its first long line.
		dd status=none bs=1 count=3
		bloomctl add -F f other
		exits 1 '^$' bloomctl check -F f < <(long_lines 1 1)
		cat
	} | tee got | bloomctl delete -F f
	cmp got list
	is other bloomctl check -F f < <(cat list && echo other)
}

# A socket and a terminal take far less at once than a pipe does.
test_lets_the_reader_of_any_output_change_the_filter() {
	local output

	need python3:python3
	{ seq 3 && long_lines 4 4 && seq 5 7; } >list
	for output in socket terminal nonblocking-pipe; do
		begin n=1k kind=fingerprint
		unprivileged python3 - $output <<'END'
import os, socket, subprocess, sys, tty

if sys.argv[1] == "socket":
    ours, theirs = (end.detach() for end in socket.socketpair())
elif sys.argv[1] == "terminal":
    ours, theirs = os.openpty()
    tty.setraw(theirs)
else:
    ours, theirs = os.pipe()
    os.set_blocking(theirs, False)
claim = subprocess.Popen(["bloomctl", "claim", "-F", "f", "-i", "list"], stdout=theirs)
with open(ours, "rb") as lines, open("got", "wb") as got:
    got.write(lines.read(10))
    subprocess.run(["bloomctl", "add", "-F", "f", "other"], check=True, timeout=20)
    got.write(lines.read(os.path.getsize("list") - 10))
sys.exit(claim.wait())
END
		cmp got list
		saved_is list
	done
}

# stall_in_long_line: start a claim of "list" into the pipe "out", and read its first byte from 4.
stall_in_long_line() {
	begin n=1k kind=fingerprint
	long_lines 1 1 >list
	mkfifo out
	unprivileged bloomctl claim -F f <list >out 2>said &
	exec 4<out
	dd status=none bs=1 count=1 <&4 >got
}

test_tells_of_a_long_line_that_another_won_while_it_was_blocked() {
	local status=0

	stall_in_long_line
	timeout -s KILL 20 bloomctl claim -F f -i list | cmp - list
	cat <&4 >>got
	wait $! || status=$?
	is 2 echo $status
	grep -q 'another caller won 1 of the lines' said
	cmp got list
}

test_keeps_other_claims_out_of_a_long_line() {
	local first

	stall_in_long_line
	first=$!
	timeout -s KILL 20 bloomctl add -F f other
	bloomctl claim -F f short >out &
	# A claim that does not wait for the line's end has this long to show it.
	sleep 0.3
	cat <&4 >>got
	wait $first
	wait $!
	{ cat list && echo short; } | cmp - got
}

test_remembers_no_long_line_that_its_reader_left() {
	local status=0

	stall_in_long_line
	timeout -s KILL 20 bloomctl add -F f other
	exec 4<&-
	wait $! || status=$?
	is 2 echo $status
	grep -q 'line 1 and the rest were not claimed.*Broken pipe' said
	saved_is /dev/null
}

# kill_at_work SEED: claim "list", append what comes to "got", and kill it soon after a read.
kill_at_work() {
	python3 - "$1" <<'END'
import os, random, subprocess, sys, time

random.seed(int(sys.argv[1]))
claim = subprocess.Popen(["bloomctl", "claim", "-F", "f"], stdin=open("list"), stdout=subprocess.PIPE)
with open("got", "ab") as got:
    for _ in range(random.randint(0, 2)):
        got.write(os.read(claim.stdout.fileno(), 65536))
    time.sleep(random.random() / 1000)
    claim.kill()
    got.write(claim.stdout.read())
sys.exit(claim.wait() != -9)
END
}

test_loses_no_line_to_a_kill_at_any_moment() {
	local kind run

	need python3:python3
	seq -f '%09.0f.' 400000 >list
	for kind in "${kinds[@]}"; do
		begin n=1k "$kind"
		: >got
		for run in {1..20}; do
			kill_at_work "$run"
		done
		none_is_lost
		bloomctl claim -F f <list >>got || (($? == 1))
		grep -x '[0-9]\{9\}\.' got | sort -u | cmp - list
		# A batch is at most what a pipe holds.
		(($(wc -c <got) <= $(wc -c <list) + 20 * 16 * $(getconf PAGESIZE)))
		is 'f: whole, version 4' bloomctl verify f
	done
}

test_loses_no_line_to_a_kill_at_each_write_and_sync() {
	local kind call nth status

	need strace:strace
	seq 2500 >list
	for kind in "${kinds[@]}"; do
		for call in write pwrite64 fdatasync ftruncate fallocate; do
			for ((nth = 1, status = 137; status; nth++)); do
				begin n=1k "$kind"
				status=0
				{ strace -fo /dev/null -e "inject=$call:signal=KILL:when=$nth" \
					bloomctl claim -F f <list >got; } 2>said || status=$?
				((status == 137 || (status == 0 && nth > 1))) ||
					fail "$call $nth gave $status: $(<said)"
				none_is_lost
				bloomctl claim -F f <list >>got || (($? == 1))
				sort -nu got | cmp - list
				is 'f: whole, version 4' bloomctl verify f
			done
		done
	done
}

test_has_a_file_on_disk_before_it_claims() {
	local kind traced=(strace -fo /dev/null -P "$(pwd -P)/got")

	need strace:strace
	[[ $(stat -fc %T .) != tmpfs ]] || skip 'a file in memory is not synced'
	seq 500 >list
	for kind in "${kinds[@]}"; do
		begin n=1k "$kind"
		exits 137 '' eval "${traced[*]@Q} -e inject=fdatasync:signal=KILL bloomctl claim -F f <list >got"
		cmp got list
		saved_is /dev/null
		ends_at_the_cut 'Input/output error' \
			eval "${traced[*]@Q} -e inject=fdatasync:error=EIO bloomctl claim -F f <list >got"
		saved_is /dev/null
		# So must its name be.
		strace -fyo calls -e fsync,write bloomctl claim -F f <list >got
		[[ $(<calls) == *fsync\(*"<$(pwd -P)>)"*write\(1* ]]
		saved_is list
	done
}

test_starts_a_new_line_in_a_file_that_ends_in_mid_line() {
	begin n=1k kind=fingerprint
	printf 'a\nhal' >got
	bloomctl claim -F f half b >>got
	bloomctl claim -F f c >>got
	printf 'a\nhal\nhalf\nb\nc\n' | cmp - got
	printf 'hal' >got
	exits 1 '^$' eval 'bloomctl claim -F f half >>got'
	printf 'd\0' | bloomctl claim -F f -z >>got
	printf 'hal\0d\0' | cmp - got
	{ printf hal; bloomctl claim -F f e; } >got
	printf 'hal\ne\n' | cmp - got
}

# Its output is a file, for which it gathers all that has come. That must not wait for more.
test_holds_no_line_back_from_a_file() {
	need python3:python3
	begin n=100k kind=fingerprint
	mkfifo in
	bloomctl claim -F f <in >got &
	# One line, and then more than a buffer of blocks that hold nothing.
	python3 -c '
import os, time, zlib
packer = zlib.compressobj(wbits=31)
time.sleep(0.2)
os.write(1, packer.compress(b"a" * 600 + b"\n") + packer.flush(zlib.Z_SYNC_FLUSH) +
         b"\0\0\0\xff\xff" * 30000)
time.sleep(60)' >in &
	soon test -s got
}

test_prints_long_lines_to_a_terminal() {
	need bsdutils:script
	begin n=1k kind=fingerprint
	printf '%0999d\n' 1 2 3 >list
	script -qec 'head -n1 list | bloomctl claim -F f && bloomctl claim -F f <list' /dev/null |
		tr -d '\r' | cmp - list
	saved_is list
}

test_leaves_parts_unchecked_until_the_next_writer() {
	local kind said

	mkfifo in
	for kind in "${kinds[@]}"; do
		begin n=1M "$kind"
		bloomctl claim -F f <in >got &
		exec 3>in
		echo a >&3
		soon bloomctl check -F f -q a
		kill_9 $!
		exec 3>&-
		cp f left
		said=$(bloomctl verify f)
		[[ $said == 'f: version 4, whole but for '[1-9]' part'*' unchecked until its next'* ]] ||
			fail "$said"
		is a bloomctl check -F f a b
		cmp f left
		# The other parts are still checked.
		printf damage | dd of=f bs=1 seek=20000 conv=notrunc status=none
		exits 2 damaged bloomctl verify f
		dd if=left of=f conv=notrunc status=none
		bloomctl add -F f b
		is 'f: whole, version 4' bloomctl verify f
		is 'a b' bloomctl check -F f a b c
	done
}

test_passes_a_repeat_once_its_window_is_over() {
	local kind

	for kind in "${kinds[@]}"; do
		begin n=1k window=1s "$kind"
		is 'a a' bloomctl claim -F f < <(printf 'a\na\n'; sleep 2; echo a)
	done
}

test_passes_new_lines_on_while_a_window_is_full() {
	local kind said='^bloomctl: f is full: [^:]*passed on but not remembered[^:]*$'

	seq 100000 >list
	for kind in "${kinds[@]}"; do
		begin n=1k window=3650d "$kind"
		exits 0 "$said" eval 'bloomctl claim -F f <list >got'
		cmp got list
		bloomctl check -F f <list >saved 2>/dev/null
		(($(wc -l <saved) >= 1000))
		exits 0 "$said" eval 'bloomctl claim -F f <list >got'
		cat saved got | cmp - list
		exits 0 "$said" bloomctl claim -F f -q 1 new
		exits 1 '^$' bloomctl claim -F f -q 1
		exits 2 'item 1 and the rest were not done.*full' bloomctl add -F f new
		bloomctl seal -F f
		exits 2 'item 1 .*sealed' eval 'bloomctl claim -F f new >got'
		[[ ! -s got ]]
	done
}

test_remembers_again_once_a_window_has_room() {
	begin n=100 window=3650d kind=fingerprint
	mkfifo in
	bloomctl claim -F f <in >got 2>said &
	exec 3>in
	seq 5000 >&3
	soon grep -qx 5000 got
	bloomctl clear -F f
	echo a >&3
	exec 3>&-
	wait $!
	grep -q 'not remembered' said
	is a bloomctl check -F f a
}

test_prints_no_line_that_a_full_filter_refuses() {
	local words said

	seq 300000 >list
	for words in 'n=100 p=1e-9 grow=0' 'n=100k p=1e-9 grow=0' \
		'n=100k kind=fingerprint grow=0' 'm=4M k=7'; do
		# shellcheck disable=SC2086
		begin $words
		said=$(! bloomctl claim -F f <list 2>&1 >got)
		[[ $said == *"line $(($(tail -n1 got) + 1)) and the rest were not claimed"* ]]
		[[ $words == *p=* || $words == *kind* || $said == *'state a p'* ]]
		is "$(wc -l <got)" bloomctl check -F f -c <got 2>/dev/null
		exits 2 'line [0-9]+ and the rest' eval 'bloomctl claim -F f <list >more'
		[[ ! -s more ]]
	done
	bloomctl seal -F f
	exits 2 'item 1 .*sealed.*unseal' eval 'bloomctl claim -F f new >more'
	[[ ! -s more ]]
}

test_adds_the_first_items_to_a_filter_that_fills() {
	local said line

	seq 3500000 >list
	begin n=3M p=1e-9 grow=0
	said=$(! bloomctl add -F f <list 2>&1)
	[[ $said =~ line\ ([0-9]+)\ and\ the\ rest\ were\ not\ done.*full ]]
	line=${BASH_REMATCH[1]}
	((line > 2990000))
	head -n $((line - 1)) list >first
	saved_is first
}

test_says_that_a_filter_is_full() {
	begin m=8k k=3
	exits 0 '^$' bloomctl add -F f a
	exits 0 '^$' bloomctl check -F f a
	exits 0 '^bloomctl: f is full: [^:]*$' bloomctl add -F f < <(seq 200000)
	exits 0 'f is full' bloomctl check -F f a
}

test_needs_allow_loss_only_for_a_stated_rate() {
	begin n=1k p=1e-4
	is a bloomctl claim -F f a
	begin m=8k k=3
	is a bloomctl claim -F f a
	begin n=1k p=2e-4
	exits 2 'p=0.0002.*--allow-loss' bloomctl claim -F f a
	is a bloomctl claim -F f --allow-loss a
}

test_tells_the_loss() {
	local words said lost told

	for words in 'n=400k p=0.25 grow=0' 'n=400k p=0.05 grow=0' 'n=20k p=0.1'; do
		# shellcheck disable=SC2086
		begin $words
		said=$(seq -f '%050.0f' 380000 | bloomctl claim -F f --allow-loss 2>&1 >got | tail -n1)
		lost=$((380000 - $(wc -l <got)))
		told=${said//[^0-9]/}
		((told * 10 > lost * 9 && told * 10 < lost * 11)) || fail "$words: lost $lost, but $said"
	done
}

test_deletes_only_from_fingerprints() {
	begin n=1k kind=fingerprint
	seq 10 | bloomctl add -F f
	seq 2 20 | bloomctl delete -F f
	is 1 bloomctl check -F f < <(seq 20)
	begin n=1k p=1e-9
	exits 2 'kind=fingerprint' bloomctl delete -F f 1
}
