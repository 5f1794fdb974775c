# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Files that fill up, and output that fails: a line is saved as claimed exactly if it was written.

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
		exits 2 'No space left on device; [0-9]+ new lines were not written, and so not claimed' \
			eval 'bloomctl claim -F f <list >/dev/full'
		saved_is /dev/null
		exits 2 '1 new item was not written' eval 'bloomctl claim -F f 1 >/dev/full'
	done
}

# A limit on file sizes fails a write in mid-line, as a full disk does.
test_leaves_no_part_of_a_line_in_a_file() {
	local kind

	seq -f '%090.0f' 100000 >list
	for kind in "${kinds[@]}"; do
		begin n=100k "$kind"
		exits 2 'File too large' eval '(ulimit -f 2000; bloomctl claim -F f <list >got)'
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
		exits 2 'Broken pipe; [0-9]+ new lines were not written' \
			eval 'bloomctl claim -F f <list | head -n1'
		bloomctl check -F f <list >saved
		saved_is saved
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
			exits 2 'blocked after a signal; [0-9]+ new lines? w[a-z]+ not written' stall "${run% *}"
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

test_passes_a_repeat_once_its_window_is_over() {
	local kind

	for kind in "${kinds[@]}"; do
		begin n=1k window=1s "$kind"
		is 'a a' bloomctl claim -F f < <(printf 'a\na\n'; sleep 2; echo a)
	done
}

test_prints_no_line_that_a_full_filter_refuses() {
	local words said

	seq 300000 >list
	for words in 'n=100 p=1e-9 grow=0' 'n=100k p=1e-9 grow=0' 'n=50k p=1e-9 window=1h' \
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
