# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Building the module for a guest, packing its root file system, and booting it.

# shellcheck source=tests/vm/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

out=$top/build
words=/usr/share/dict/american-english-insane

need_guests() {
	need make:make gcc:gcc busybox-static:busybox cpio:cpio dash:dash \
		qemu-system-x86:qemu-system-x86_64
}

# build_module KERNEL [MAKE-ARGUMENT...]: in $out/KERNEL, so that kernels don't share objects.
build_module() {
	local kernel dir=$out/$1 arch

	kernel=$("$top/tests/vm/kernel.sh" "$1")
	read -ra arch <<<"$(options_of "$1")"
	mkdir -p "$dir"
	(
		cd "$top"
		make -s -f packaging/install.mk list-source
		printf '%s\n' tests/*.[ch] tests/client/* bench/kernel/*
	) | sort >"$dir/sources"
	# A file that has left the checkout must not be found here.
	(cd "$dir" && find . -name '*.[ch]' ! -name '*.mod.c' -printf '%P\n' | sort |
		comm -23 - sources | xargs -r rm)
	(cd "$top" && xargs cp -p --parents -t "$dir" <"$dir/sources")
	env -C "$dir" KIMAGE="${KIMAGE:-$kernel/image}" \
		packaging/build-module "$kernel/build" -s -j"$(nproc)" "${arch[@]}" "${@:2}" >&2
}

# build_client KERNEL: tests/client, against the exports of the module that was built.
build_client() {
	local arch

	read -ra arch <<<"$(options_of "$1")"
	make -s -C "$("$top/tests/vm/kernel.sh" "$1")/build" M="$out/$1/tests/client" "${arch[@]}" \
		KBUILD_EXTRA_SYMBOLS="$out/$1/Module.symvers" >&2
}

# add_programs ROOT PROGRAM...: with the libraries that they need.
add_programs() {
	local program

	for program in "${@:2}"; do
		program=$(type -P "$program")
		cp -L --remove-destination "$program" "$1/bin/"
		{ ldd "$program" 2>/dev/null || :; } | { grep -o '/[^ ]*' || :; } |
			xargs -r cp -Lu --parents -t "$1"
	done
}

unpack_veth() {
	open_suite bookworm
	unpack bookworm "$2/package" "linux-image-$1"
	find "$2/package" -name 'veth.ko*' -exec mv {} "$2" \;
	[[ -f $2/veth.ko ]] || unxz "$2/veth.ko.xz"
	rm -r "$2/package"
}

# veth_of KERNEL: prints a directory with veth.ko, for one of Debian 12's stock kernels.
veth_of() {
	local image

	image=$(readlink "$("$top/tests/vm/kernel.sh" "$1")/image")
	cached "veth-$1" "$image" unpack_veth "${image#*vmlinuz-}"
}

unpack_arm64() {
	architecture=arm64 open_suite bookworm
	architecture=arm64 unpack bookworm "${@: -1}" "${@:1:$#-1}"
}

# Prints a directory with arm64's shells, and the libraries that our programs need.
arm64_userland() {
	local packages=(busybox-static bash libc6 libtinfo6 libxxhash{0,-dev} libsodium{23,-dev}
		zlib1g{,-dev} libutf8proc{2,-dev})

	cached root-arm64 "${packages[*]}" unpack_arm64 "${packages[@]}"
}

arm64_compiler() {
	local usr triplet=aarch64-linux-gnu

	usr=$(arm64_userland)/usr
	echo "$triplet-gcc -isystem $usr/include/$triplet -isystem $usr/include" \
		"-L$usr/lib/$triplet -Wl,-rpath-link,$usr/lib/$triplet"
}

# new_root DIRECTORY KERNEL: the module, busybox, and the real shells and tools,
# since how those buffer and split their writes is part of what is tested.
new_root() {
	local arm64

	rm -rf "$1"
	mkdir -p "$1"/{bin,dev,etc,proc,sys,tmp}
	if [[ $2 == arm64 ]]; then
		arm64=$(arm64_userland)
		cp -a "$arm64"/{bin,lib} "$1"
		cp -a "$arm64"/usr/lib/*/*.so.* "$1"/lib/aarch64-linux-gnu
	else
		add_programs "$1" busybox bash dash cat tee echo head sort setpriv seq
	fi
	cp "$out/$2/bloom.ko" "$1"
	cp "$top/tests/vm/init" "$1/init"
	printf '%s\n' root:x:0:0::/:/bin/sh one:x:1001:1001::/:/bin/sh two:x:1002:1002::/:/bin/sh \
		>"$1/etc/passwd"
	printf '%s\n' root:x:0: one:x:1001: two:x:1002: crawler:x:1100:one,two >"$1/etc/group"
}

in_uml() {
	# shellcheck disable=SC2086
	setsid -w timeout -k 5 "$seconds" "$kernel/image" mem="${memory:-2G}" seccomp=on ncpus=2 \
		uml_dir="$root.uml" initrd="$root.cpio" con=null con0=null,fd:1 con1=null,fd:3 \
		sysctl.vm.percpu_pagelist_high_fraction=1000000 \
		port=tty1 halt=poweroff $options 3>&1 </dev/null >"$root.log" 2>&1
}

# qemu PROGRAM ARGUMENT...: the first serial port is the log, and the device "port" is ours.
qemu() {
	local signal=on

	if [[ ${terminal:-} ]]; then signal=off; else exec </dev/null; fi
	timeout --foreground -k 5 "$seconds" "$@" -smp 2 -m "${memory:-1G}" -nodefaults \
		-display none -nic none -no-reboot -serial "file:$root.log" \
		-chardev "stdio,id=port,signal=$signal" -kernel "$kernel/image"
}

# /dev/kvm alone proves nothing: nested, it can open and then hang.
has_kvm() {
	[[ -w /dev/kvm ]] && grep -qwE 'vmx|svm' /proc/cpuinfo
}

qemu_x86() {
	local accel=(-accel 'tcg,thread=multi' -cpu "${cpu:-max}")

	if has_kvm; then accel=(-accel kvm -cpu "${cpu:-host}"); fi
	qemu qemu-system-x86_64 "${accel[@]}" -device isa-serial,chardev=port,index=1 "$@"
}

need_bochs() {
	need bochs:bochs bochs-term:'/usr/lib/*/bochs/plugins/libbx_term_gui.so' xorriso:xorriso \
		seabios:/usr/share/seabios/bios.bin vgabios:/usr/share/vgabios/vgabios.bin \
		isolinux:/usr/lib/ISOLINUX/isolinux.bin syslinux-common:/usr/lib/syslinux/modules/bios
}

# in_bochs KERNEL-OPTIONS: Bochs has AVX-512, which QEMU does not emulate. It boots only from a disc.
in_bochs() {
	mkdir -p "$root.bochs/disc"
	cd "$root.bochs" || return
	cp /usr/lib/ISOLINUX/isolinux.bin /usr/lib/syslinux/modules/bios/ldlinux.c32 "$kernel/image" disc
	mv "$root.cpio" disc/initrd
	# Bochs gets XSAVE's compact format wrong, so neither the kernel nor lazy binding may use it.
	echo default image initrd=initrd clearcpuid=xsaves,xsavec,pku LD_BIND_NOW=1 \
		mitigations=off reboot=t "$1" >disc/isolinux.cfg
	xorriso -as mkisofs -quiet -b isolinux.bin -no-emul-boot -boot-info-table -o iso disc 2>said
	: >"$root.log"
	ln -s "$root.log" log
	# Debian's build starts in its debugger, and wants a terminal.
	echo continue >debugger
	TERM=vt100 script -qc "timeout --foreground -s KILL $seconds \
		bochs -q -f ${top@Q}/tests/vm/bochsrc -rc debugger" /dev/null </dev/null >>said 2>&1 &
	touch port
	tail -n+1 -f --pid=$! port
}

# boot KERNEL ROOT SECONDS COMMAND: run COMMAND in a guest. Its output is ours,
# and the kernel's goes to ROOT.log. Fails if COMMAND does, if the guest does
# not finish in time, or if its kernel complains. Options, as variables:
# memory, cpu (QEMU's name for one, or "bochs"), kernel_options, and terminal=1 to pass on our input.
boot() {
	local kernel root=$2 seconds=$3
	local options="panic=-1 oops=panic ignore_loglevel printk.devkmsg=on ${kernel_options:-}"
	# On a busy host the kernel's check of its timer can fail, and that is a panic.
	local pc='console=ttyS0,115200 port=ttyS1 halt=reboot no_timer_check'

	kernel=$("$top/tests/vm/kernel.sh" "$1")
	printf '%s\n' "$4" >"$root/command"
	(cd "$root" && find . | cpio -o -H newc -R 0:0 --quiet) >"$root.cpio"
	case $1,${cpu:-} in
	uml,* | timed,*) in_uml | cat ;;
	*,bochs) (in_bochs "$pc $options") ;;
	arm64,*) (qemu qemu-system-aarch64 -machine virt -cpu cortex-a57 -device virtio-serial-device \
		-device virtconsole,chardev=port -initrd "$root.cpio" \
		-append "console=ttyAMA0 port=hvc0 halt=reboot $options") ;;
	*) (qemu_x86 -initrd "$root.cpio" -append "$pc $options") ;;
	esac || :
	rm -rf "$root.cpio" "$root.uml" "$root.bochs"
	verdict "$root.log"
}

verdict() {
	local trouble='BUG[: ]|WARNING:|Oops|Kernel panic|UBSAN:|Call [Tt]race:|kmemleak: [0-9]+ new|'
	trouble+='rcu.*stall|blocked for more than|Out of memory:'

	# A test may run a cgroup of its own out of memory.
	if sed '/invoked oom-killer/,/Memory cgroup out of memory/{/Call Trace:/d}' "$1" |
		grep -aE -m1 -A40 "$trouble" >&2; ((PIPESTATUS[1] == 0)); then
		echo "the guest's kernel complained: see $1" >&2
	elif ! grep -aq 'guest: exit status' "$1"; then
		echo "the guest hung or crashed: see $1" >&2
	elif grep -aq 'guest: exit status 0' "$1"; then
		return 0
	fi
	return 1
}

export words
