# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2016
# Ask, then cat, under the real shells.

# each_shell WANTED SCRIPT
each_shell() {
	is "$1" bash -c "$2"
	is "$1" dash -c "$2"
}

begin() {
	insmod /bloom.ko m=1048576 k=7
	echo +foo >/dev/bloom
}

test_first_contact() {
	begin
	each_shell 1 'echo "?foo" >/dev/bloom; cat /dev/bloom; :'
	each_shell '1 0' 'exec 3<>/dev/bloom; printf "?foo\n?bar\n" >&3; head -n2 <&3'
	is 37 eval 'grep . /sys/module/bloom/parameters/* | wc -l'
}

test_the_path_suits_the_cpu_unless_one_is_asked_for() {
	insmod /bloom.ko
	is "${KBLOOM_BACKEND:-$EXPECTED_PATH}" cat /sys/module/bloom/parameters/path
	rmmod bloom
	KBLOOM_BACKEND='' insmod /bloom.ko
	is "$EXPECTED_PATH" cat /sys/module/bloom/parameters/path
}

test_any_writer_can_ask() {
	begin
	printf '?bar\n?foo' >queries
	each_shell 1 'echo "?foo" >/dev/bloom; cat /dev/bloom'
	each_shell 1 '/bin/echo "?foo" >/dev/bloom; cat /dev/bloom; :'
	each_shell 0 'echo "?bar" | tee /dev/bloom >/dev/null; cat /dev/bloom; :'
	each_shell '0 1' 'cat queries >/dev/bloom; cat </dev/bloom; :'
	each_shell 1 '(echo "?foo" >>/dev/bloom); x=$(cat /dev/bloom | head -n1); echo $x'
	each_shell 1 'echo "?foo" >/dev/bloom; read -r x </dev/bloom; echo $x'
}

test_a_question_replaces_the_last() {
	begin
	each_shell 0 'echo "?foo" >/dev/bloom; echo "?bar" >/dev/bloom; cat /dev/bloom; :'
	each_shell 1 'echo "?foo" >/dev/bloom; echo +baz >/dev/bloom; cat /dev/bloom; :'
}

test_a_lost_answer_is_an_error() {
	begin
	exits 1 'No data available' cat /dev/bloom
	/bin/echo '?foo' >/dev/bloom
	/bin/echo '?bar' >/dev/bloom
	exits 1 'Name not unique' cat /dev/bloom
	exits 1 'No data available' cat /dev/bloom
	printf '?foo\n-foo\n?foo\n' >queries
	exits 1 'not supported' tee /dev/bloom <queries
	exits 1 'not supported' eval 'cat /dev/bloom >answers'
	is 1 cat answers
}

test_parallel_subshells_do_not_cross() {
	begin
	each_shell '' '
		for item in foo bar foo bar; do (
			for round in 1 2 3 4; do
				case $round in
				[13]) echo "?$item" >/dev/bloom ;;
				*) echo "?$item" | tee /dev/bloom >/dev/null ;;
				esac
				case $item:$(cat /dev/bloom) in foo:1 | bar:0) ;; *) echo crossed ;; esac
			done
		) & done
		wait'
}

test_users_do_not_cross() {
	begin
	chmod 666 /dev/bloom
	# Each process between this shell and tee has exited, as with sudo.
	echo '?foo' | as one tee /dev/bloom >/dev/null
	echo '?bar' | as two tee /dev/bloom >/dev/null
	exits 1 'No data available' cat /dev/bloom
	is 0 as two cat /dev/bloom
	is 1 as one cat /dev/bloom
}

test_filters_do_not_cross() {
	begin
	bloomctl create other m=512
	echo '?foo' >/dev/bloom
	echo '?foo' >/dev/bloom-other
	is 1 cat /dev/bloom
	bloomctl remove other
	bloomctl create other m=512
	exits 1 'No data available' cat /dev/bloom-other
}

test_writers_may_share_a_redirection() {
	insmod /bloom.ko n=100k p=1e-9
	each_shell '' '{ printf +al; /bin/echo +bob; } >/dev/bloom'
	each_shell '' '{ seq -f +a%.0f 20000 & seq -f +b%.0f 20000 & wait; } >/dev/bloom'
	is 80004 stat_of '' adds
	{ printf '?al\n?bob\n' && seq -f '?a%.0f' 20000 && seq -f '?b%.0f' 20000; } >/dev/bloom
	is 40002 grep -c 1 /dev/bloom
}

test_commands_may_share_a_descriptor() {
	begin
	printf '?bar\n?foo' >queries
	each_shell '0 1' 'exec 3<>/dev/bloom; cat queries >&3; head -n2 <&3'
	each_shell '0 1' 'exec 3<>/dev/bloom; cat queries >&3 & head -n2 <&3'
	each_shell '1 0 1' 'exec 3<>/dev/bloom; echo ?foo >&3; read -r a <&3
		cat queries >&3; read -r b <&3; read -r c <&3; echo $a $b $c'
}
