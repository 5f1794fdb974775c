# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Building the module for a guest, packing its root file system, and booting it.

# shellcheck source=tests/vm/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

out=$top/build
words=/usr/share/dict/american-english-insane

# build_module KERNEL [MAKE-ARGUMENT...]: in build/KERNEL, so that kernels don't share objects.
build_module() {
	local kernel dir=$out/$1 arch=()

	need make:make gcc:gcc
	kernel=$("$top/tests/vm/kernel.sh" "$1")
	[[ $1 != uml ]] || arch=(ARCH=um)
	mkdir -p "$dir"
	(cd "$top" && shopt -s nullglob &&
		cp -p --parents Kbuild VERSION bloom*.[ch] include/uapi/linux/*.h tests/*.[ch] "$dir")
	make -s -j"$(nproc)" -C "$kernel/build" M="$dir" "${arch[@]}" "${@:2}" >&2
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

# new_root DIRECTORY: busybox, and the real shells and tools, since how those
# buffer and split their writes is part of what is tested.
new_root() {
	need busybox-static:busybox cpio:cpio dash:dash
	rm -rf "$1"
	mkdir -p "$1"/{bin,dev,etc,proc,sys,tmp}
	add_programs "$1" busybox bash dash cat tee echo head sort setpriv
	cp "$top/tests/vm/init" "$1/init"
	printf '%s\n' root:x:0:0::/:/bin/sh one:x:1001:1001::/:/bin/sh two:x:1002:1002::/:/bin/sh \
		>"$1/etc/passwd"
	printf '%s\n' root:x:0: one:x:1001: two:x:1002: crawler:x:1100:one,two >"$1/etc/group"
}

# boot KERNEL ROOT SECONDS COMMAND: run COMMAND in a guest. Its output is ours,
# and the kernel's goes to ROOT.log. Fails if COMMAND does, if the guest does
# not finish in time, or if its kernel complains. Options, as variables:
# memory, cpu (QEMU's name for one), and terminal=1 to pass on our input.
boot() {
	local kernel root=$2 log=$2.log accel=(-accel 'tcg,thread=multi' -cpu "${cpu:-max}")
	local options="panic=-1 oops=panic ignore_loglevel printk.devkmsg=on ${kernel_options:-}"

	kernel=$("$top/tests/vm/kernel.sh" "$1")
	printf '%s\n' "$4" >"$root/command"
	(cd "$root" && find . | cpio -o -H newc -R 0:0 --quiet) >"$root.cpio"
	if [[ $1 == uml ]]; then
		# shellcheck disable=SC2086
		{ setsid -w timeout -k 5 "$3" "$kernel/image" mem="${memory:-2G}" seccomp=on ncpus=2 \
			uml_dir="$root.uml" initrd="$root.cpio" con=null con0=null,fd:1 \
			con1=null,fd:3 port=tty1 halt=poweroff $options </dev/null >"$log" 2>&1 || :
		} 3>&1 | cat
	else
		need qemu-system-x86:qemu-system-x86_64
		# /dev/kvm alone proves nothing: nested, it can open and then hang.
		if [[ -w /dev/kvm ]] && grep -qwE 'vmx|svm' /proc/cpuinfo; then
			accel=(-accel kvm -cpu "${cpu:-host}")
		fi
		[[ ${terminal:-} ]] && exec 4<&0 || exec 4</dev/null
		timeout --foreground -k 5 "$3" qemu-system-x86_64 "${accel[@]}" -smp 2 \
			-m "${memory:-1G}" -nodefaults -display none -nic none -no-reboot \
			-serial "file:$log" -chardev stdio,id=port,signal="$([[ ${terminal:-} ]] &&
				echo off || echo on)" -serial chardev:port \
			-kernel "$kernel/image" -initrd "$root.cpio" \
			-append "console=ttyS0 port=ttyS1 halt=reboot $options" <&4 || :
	fi
	rm -rf "$root.cpio" "$root.uml"
	verdict "$log"
}

verdict() {
	local trouble='BUG[: ]|WARNING:|Oops|Kernel panic|UBSAN:|Call Trace:|kmemleak: [0-9]+ new|'
	trouble+='rcu.*stall|blocked for more than|Out of memory:'

	if grep -aE -m1 -A40 "$trouble" "$1" >&2; then
		echo "the guest's kernel complained: see $1" >&2
	elif ! grep -aq 'guest: exit status' "$1"; then
		echo "the guest hung or crashed: see $1" >&2
	elif grep -aq 'guest: exit status 0' "$1"; then
		return 0
	fi
	return 1
}

export words
