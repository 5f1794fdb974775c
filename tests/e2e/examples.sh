# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The BPF examples with a loader: execs and flows.

# start COMMAND...: an example, which prints into "printed" and complains into "said".
start() {
	: >said
	"$@" >printed 2>said &
	example=$!
	trap 'kill -KILL $example 2>/dev/null || :' EXIT
	until [[ $(<said) == *watching* ]]; do
		kill -0 "$example" || fail "$1 has ended: $(<said)"
		sleep 0.1
	done
}

stop() {
	kill -TERM "$example"
	kill -CONT "$example" 2>/dev/null || :
	wait "$example"
	trap - EXIT
}

# The kernel frees a program, and lets go of the module, some time after its last close.
unload() {
	until rmmod bloom 2>/dev/null; do sleep 0.1; done
}

# programs PATH...: each does nothing.
programs() {
	local path

	for path; do
		echo '#!/bin/dash' >"$path"
	done
	chmod +x "$@"
}

try_to_run() {
	bash -O execfail -c 'for path; do exec "$path"; done; :' - "$@" 2>/dev/null
}

have_run() {
	printf '%s\n' "$@" | bloomctl check -f execs
}

begin_execs() {
	insmod /bloom.ko
	bloomctl create execs n=1k p=1e-9 --bpf
	start execs
}

# The tests' own tools are printed too, and are not in /tmp.
ours() {
	grep ^/tmp/ printed || :
}

# begin_flows WINDOW: "near" is watched. "far" is in the network namespace of the process $far.
begin_flows() {
	[[ -d /sys/module/veth ]] || insmod /veth.ko
	insmod /bloom.ko
	bloomctl create flows n=1k p=1e-9 "window=$1" hash=siphash --bpf
	unshare -n sleep 150 &
	far=$!
	until [[ ! /proc/$far/ns/net -ef /proc/self/ns/net ]]; do sleep 0.1; done
	ip link del near 2>/dev/null || :
	ip link add near type veth peer name far netns "$far"
	ip address add 192.0.2.2/24 dev near
	ip link set near up
	# Every datagram then has the same source port.
	afar 'ip address add 192.0.2.1/24 dev far; ip link set far up
		echo 40000 40000 >/proc/sys/net/ipv4/ip_local_port_range'
	start flows near
	afar 'until ping -c1 -W1 192.0.2.2; do :; done >/dev/null'
}

afar() {
	nsenter -t "$far" -n bash -ec "$1"
}

# send PORT...: a datagram to each. The answer to a ping shows that they have arrived.
send() {
	afar "for port in $*; do echo >/dev/udp/192.0.2.2/\$port; done; ping -c1 192.0.2.2 >/dev/null"
}

test_execs_prints_each_path_once() {
	mkdir a b
	programs a/run b/run only-read $'two\nlines'
	ln -s a/run link
	cp /bin/echo binary
	begin_execs
	(cd a && ./run && ./run)
	(cd b && ./run)
	./link
	./binary -n
	as one ./binary -n
	env $'./two\nlines'
	cat only-read >/dev/null
	stop
	is '/tmp/a/run /tmp/b/run /tmp/binary /tmp/two\x0alines' ours
	is 1 grep -cx /bin/dash printed
	is 'execs: watching' cat said
	is '/tmp/a/run /tmp/binary' have_run /tmp/{a/run,binary,link,only-read}
}

test_execs_remembers_across_a_reboot() {
	rm -rf /etc/bloom /var/lib/bloom /run/bloom
	mkdir -p /etc/bloom /var/lib /run
	cp /examples/execs.conf /etc/bloom
	programs before after
	insmod /bloom.ko
	bloomctl restore execs
	start execs
	./before
	stop
	is /tmp/before ours
	bloomctl checkpoint execs

	unload
	rm -r /run/bloom
	insmod /bloom.ko
	bloomctl restore execs
	start execs
	./before
	./after
	stop
	is /tmp/after ours
	is '/tmp/before /tmp/after' have_run /tmp/{before,after,never}
}

test_execs_prints_what_it_cannot_remember() {
	programs sealed removed forbidden again
	begin_execs
	bloomctl seal -f execs
	./sealed
	./sealed
	bloomctl remove execs
	./removed
	bloomctl create execs n=1k p=1e-9
	./forbidden
	bloomctl remove execs
	bloomctl create execs n=1k p=1e-9 --bpf
	./again
	./again
	stop
	is '/tmp/sealed /tmp/sealed /tmp/removed /tmp/forbidden /tmp/again' ours
	grep -q 'not remembered: the filter is sealed' said
	grep -q 'not remembered: the filter has been removed' said
	grep -q 'not remembered: the filter does not allow BPF' said
}

# The ring buffer holds 255 paths. An exec that fails is reported too, and is quicker to emulate.
test_execs_claims_nothing_that_it_cannot_print() {
	echo '#!/missing' | tee p{1..270} >/dev/null
	chmod +x p*
	begin_execs
	kill -STOP "$example"
	try_to_run ./p{1..270}
	stop
	grep -q 'missed [0-9]* events' said
	have_run /tmp/p{1..270} | cmp - <(ours)
	start execs
	try_to_run ./p1 ./p270
	stop
	is /tmp/p270 ours
}

test_flows_prints_each_flow_once() {
	local udp='udp 192.0.2.1:40000 > 192.0.2.2' tcp='tcp 192.0.2.1:40000 > 192.0.2.2'

	begin_flows 1h
	send 53 53 123 53
	# This goes in three fragments.
	afar 'dd if=/dev/zero bs=4000 count=1 status=none >/dev/udp/192.0.2.2/9'
	nc -l -p 80 >received < <(sleep 150) &
	until netstat -ltn | grep -q ':80 '; do sleep 0.1; done
	afar 'echo hello >/dev/tcp/192.0.2.2/80'
	until [[ -s received ]]; do sleep 0.1; done
	stop
	is "$udp:53 $udp:123 $udp:9 $tcp:80" cat printed
	is 'flows: watching' cat said
	is "$udp:53 $tcp:80" bloomctl check -f flows {"$udp","$tcp"}:{53,80}
	kill "$far"
}

# No process writes to the filter, and the flow never pauses for as long as the window.
test_flows_prints_a_flow_again_after_the_window() {
	local began

	begin_flows 2s
	began=$SECONDS
	until (($(wc -l <printed) >= 4)); do
		((SECONDS - began < 60)) || fail "it printed only '$(<printed)'"
		send 53
		sleep 0.1
	done
	((SECONDS - began >= 5))
	stop
	is 'udp 192.0.2.1:40000 > 192.0.2.2:53' sort -u printed
	is 'flows: watching' cat said
	is 0 stat_of flows refused
	kill "$far"
}

test_errors_name_their_cause() {
	local kfuncs=/sys/module/bloom/parameters/kfuncs

	exits 2 'usage: flows INTERFACE' flows
	exits 2 'cannot find the interface none' flows none
	exits 2 'module is not loaded' execs
	insmod /bloom.ko
	exits 2 "no filter named flows: run 'bloomctl create flows .*window=1h.* --bpf'" flows lo
	bloomctl create execs n=1k p=1e-9
	exits 2 'execs does not allow BPF.*--bpf' execs
	bloomctl create flows n=1k p=1e-9 window=1h --bpf
	exits 2 'needs root' as one flows lo
	echo 0 >zero
	exits 2 'no kfuncs' unshare -m dash -c "mount --bind zero $kfuncs && timeout 20 flows lo"
	start flows lo
	exits 2 'cannot attach' timeout 20 flows lo
	stop
}
