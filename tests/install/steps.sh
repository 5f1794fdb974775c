# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The steps of the installation test, one for each boot of the guest.

set -eE
trap 'echo "line $LINENO: failed: $BASH_COMMAND"; journalctl -b -n30 --no-pager -u "bloom*"' ERR

is() {
	[[ $("${@:2}" | xargs) == "$1" ]]
}

fails() {
	if "$@"; then return 1; fi
}

member() {
	runuser -u member -- "$@"
}

passed() {
	echo '<2>guest: exit status 0' >/dev/kmsg
}

step_upgrade() {
	insmod /root/old.ko
	echo 'n=1k p=1e-6' >/etc/bloom/old.conf
	systemctl enable --now bloom@old
	bloomctl add -f old before
	dpkg -i /root/bloom-tools_*.deb
	bloomctl add -f old after
	{ bloomctl claim -f old refused || :; } 2>&1 | grep 'reload the module'
	systemctl restart bloom@old
	systemctl start bloom-save@old
	is 'before after' bloomctl check -F /var/lib/bloom/old.bloom before after never
	bloomctl add -f old last
	passed
}

# answer PROGRAM: what that BPF program returns for a packet.
answer() {
	head -c 64 /dev/zero >/run/packet
	bpftool prog run pinned "/sys/fs/bpf/hooks/$1" data_in /run/packet |
		sed -n 's/^Return value: \([0-9]*\).*/\1/p'
}

# DKMS built this module in a chroot, under another kernel.
use_the_kfuncs() {
	is 1 cat /sys/module/bloom/parameters/kfuncs
	bloomctl create seen n=1M p=1e-6 --bpf
	bpftool prog loadall /root/hooks.bpf.o /sys/fs/bpf/hooks
	is 0 answer from_xdp
	is 1 answer from_tc
	is item bloomctl check -f seen item other
	rm -r /sys/fs/bpf/hooks
	# The kernel frees a program, and lets go of the module, some time later.
	until is 0 cat /sys/module/bloom/refcnt; do sleep 0.1; done
}

step_first_use() {
	is 'before after last' bloomctl check -f old before after last never
	systemctl disable --now bloom@old
	rmmod bloom
	modprobe bloom
	is 0 cat /sys/module/bloom/parameters/suspended
	use_the_kfuncs
	rmmod bloom

	useradd -G bloom member
	useradd service
	groupadd crawler
	printf '\xef\xbb\xbfn=100k # items\r\np=1e-6' >/etc/bloom/urls.conf
	echo 'm=512Mi k=7 owner=service group=crawler mode=640' >/etc/bloom/big.conf
	echo 'n=5000 p=1e-6' >/etc/bloom/DEFAULT.conf
	systemctl enable --now bloom@urls bloom@big bloom@DEFAULT
	is "bloomctl $(</sys/module/bloom/version)" bloomctl --version
	is "$(</sys/module/bloom/version)" dpkg-query -Wf "\${Version}" bloom-dkms
	is 5000 cat /sys/module/bloom/parameters/n

	member bloomctl add -f urls first
	member sh -c 'echo +plain >/dev/bloom'
	fails member bloomctl check -f big anything
	systemctl enable --now user.service
	# What is added while the unit is stopped is not rolled back.
	systemctl stop bloom@big
	bloomctl add -f big meanwhile
	systemctl start bloom@big
	is meanwhile bloomctl check -f big meanwhile
	# But a backup that is put there meanwhile is taken.
	cp /var/lib/bloom/DEFAULT.bloom /root/backup
	bloomctl add -F /root/backup plain
	bloomctl add mistake
	systemctl stop bloom@DEFAULT
	cp /root/backup /var/lib/bloom/DEFAULT.bloom
	systemctl start bloom@DEFAULT
	is plain bloomctl check plain mistake

	# Access that leaves the configuration goes back to what udev gives.
	echo 'n=100k p=1e-6 owner=service group=crawler mode=666' >/etc/bloom/urls.conf
	bloomctl restore urls
	echo 'n=200k p=1e-6' >/etc/bloom/urls.conf
	bloomctl restore urls
	is 'root bloom 660' stat -c '%U %G %a' /dev/bloom-urls
	# From the next boot on, the module is loaded long before its units run.
	echo bloom >/etc/modules-load.d/bloom.conf
	passed
}

# The image of a mounted file system holds what a power cut would leave.
cut_power_on_a_loop_device() {
	local kind writer

	cd /var/tmp
	mkdir disk left
	for kind in kind=fingerprint p=1e-9; do
		rm -f image
		mke2fs -q -t ext4 image 64M
		mount -o loop image disk
		bloomctl create -F disk/seen n=1000 $kind
		seq 20000 | bloomctl claim -F disk/seen >>disk/new
		{ seq 20001 60000 && sleep 600; } | bloomctl claim -F disk/seen >>disk/new &
		writer=$!
		until bloomctl check -F disk/seen 60000; do sleep 0.2; done
		# The claims have reached the disk, and nobody has asked that of the output.
		[[ $kind == p=* ]] || sync disk/seen
		cp image cut
		kill -9 $writer
		pkill -x sleep
		wait $writer || :
		mount -o loop cut left
		bloomctl verify left/seen
		seq 20000 | bloomctl check -F left/seen | cmp - <(seq 20000)
		seq 60001 | bloomctl claim -F left/seen >>left/new
		sort -nu left/new | cmp - <(seq 60001)
		umount disk left
	done
	rm image cut
	cd /
}

step_after_reboot() {
	local saver

	cut_power_on_a_loop_device
	systemctl is-active user.service bloom-save@{urls,big}.timer
	is 'first last' member bloomctl check -f urls first last never
	is plain member bloomctl check plain never
	is 'service crawler 640' stat -c '%U %G %a' /dev/bloom-big
	runuser -u service -- bloomctl unseal -f big
	is 100000 cat /sys/class/misc/bloom-urls/n
	journalctl -b -u bloom@urls | grep 'urls.conf has changed'

	bloomctl add -f big saved
	mkdir /run/systemd/system/bloom-save@big.timer.d
	printf '[Timer]\nOnActiveSec=1\n' >/run/systemd/system/bloom-save@big.timer.d/soon.conf
	touch /run/before
	systemctl daemon-reload
	systemctl restart bloom-save@big.timer
	until [[ /var/lib/bloom/big.bloom -nt /run/before ]]; do sleep 1; done
	while [[ $(systemctl is-active bloom-save@big) == activating ]]; do sleep 1; done

	bloomctl add -f big unsaved
	systemctl start --no-block bloom-save@big
	until saver=$(pgrep -x bloomctl) && find -L "/proc/$saver/fd" -type f -size +1M | grep -q .; do
		:
	done
	kill -STOP "$saver"
	sync
	passed
	echo b >/proc/sysrq-trigger
}

step_after_power_cut() {
	local name

	is 'meanwhile saved' bloomctl check -f big meanwhile saved unsaved
	is 'big.bloom big.words' sh -c 'cd /var/lib/bloom && echo big*'
	# A filter that was made again by hand does not replace the snapshot.
	cp /var/lib/bloom/big.bloom /run/big
	bloomctl remove big
	bloomctl create big m=512
	fails systemctl start bloom-save@big
	cmp /run/big /var/lib/bloom/big.bloom

	systemctl stop bloom@urls bloom@DEFAULT
	for name in urls DEFAULT; do
		cp /var/lib/bloom/$name.bloom /root/$name.good
		printf damage | dd of=/var/lib/bloom/$name.bloom bs=1 seek=5000 conv=notrunc status=none
	done
	sha256sum /var/lib/bloom/{urls,DEFAULT}.bloom >/root/sums
	passed
}

step_after_damage() {
	is 'failed failed' systemctl is-failed bloom@urls bloom@DEFAULT
	journalctl -b -u bloom@urls | grep 'is damaged'
	fails systemctl is-active user.service
	[[ ! -e /dev/bloom-urls ]]
	bloomctl check plain 2>&1 | grep suspended
	fails bloomctl add lost
	fails systemctl start bloom-save@urls
	systemctl stop bloom@urls bloom@DEFAULT
	sha256sum -c /root/sums

	cp /root/DEFAULT.good /var/lib/bloom/DEFAULT.bloom
	systemctl start bloom@DEFAULT
	bloomctl add more
	is 'plain more' bloomctl check plain more

	systemctl stop 'bloom@*'
	rmmod bloom
	modprobe bloom max_bytes=100M
	is 100000000 cat /sys/module/bloom/parameters/max_bytes
	bloomctl claim plain 2>&1 | grep suspended
	systemctl start bloom@DEFAULT
	is last bloomctl claim plain last

	rm /etc/modules-load.d/bloom.conf
	dpkg --purge bloom-tools bloom-dkms
	fails cmp -s /root/DEFAULT.good /var/lib/bloom/DEFAULT.bloom
	rmmod bloom
	fails modprobe bloom
	is '' find /usr /etc/systemd /var/lib/dkms -name '*bloom*' -not -path '/usr/src/linux-*'
	passed
}

"step_$(sed 's/.*step=//' /proc/cmdline)"
