# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# packaging/build-module, with and without what kfuncs need. Every module that it leaves is loaded.

# shellcheck source=tests/vm/guest.sh
. "$top/tests/vm/guest.sh"

# Other machines' tests are using the modules in build/ meanwhile.
out=$out/btf
need_guests

kernel_dir() {
	"$top/tests/vm/kernel.sh" "$1"
}

# builds KERNEL PATTERN: the build succeeds, and its message, which DKMS can repeat, matches.
builds() {
	kernel_dir "$1" >/dev/null
	exits 0 "$2" build_module "$1"
	exits 0 "$2" env -C "$out/$1" packaging/build-module --explain
}

# loads KERNEL KFUNCS: the module works, and its parameter is KFUNCS.
loads() {
	new_root "$PWD/root" "$1"
	is "1 $2" boot "$1" "$PWD/root" 120 'insmod /bloom.ko; echo +a >/dev/bloom; echo ?a >/dev/bloom
		cat /dev/bloom /sys/module/bloom/parameters/kfuncs'
}

section() {
	objcopy --dump-section "$2=section" "$1" copy.ko
	od -An -v -tu4 section
}

test_without_pahole() {
	local kernel

	for kernel in 6.1 6.12; do
		PAHOLE=no-pahole builds $kernel 'no kfuncs.*no-pahole is missing: install the package pahole'
		loads $kernel 0
		builds $kernel '^$'
		loads $kernel 1
	done
}

test_with_a_pahole_that_fails() {
	PAHOLE=false builds 6.12 'no kfuncs.*false failed'
	loads 6.12 0
}

test_without_the_image() {
	KIMAGE=/no/image builds 6.1 "no kfuncs.*the kernel's image /no/image is missing"
	loads 6.1 0
}

test_with_the_wrong_image() {
	local image

	image=$(kernel_dir 6.12)/image
	KIMAGE=$image builds 6.1 'no kfuncs.*is not the build of 6\.1\.'

	image=$(kernel_dir 6.1)/image
	head -c 2M "$image" >part
	KIMAGE=$PWD/part builds 6.1 'no kfuncs.*/part'
	loads 6.1 0

	# An image that is not compressed, of the right release, and from another day.
	sed -n 's/.*"\(.*\)"/Linux version \1 #1 SMP 1999/p' \
		"${image%/*}/build/include/generated/utsrelease.h" >other
	KIMAGE=$PWD/other builds 6.1 'no kfuncs.*is not the build of 6\.1\.'
}

test_on_a_kernel_without_btf_for_modules() {
	builds 5.10 'no kfuncs.*lacks CONFIG_DEBUG_INFO_BTF_MODULES'
	loads 5.10 0
}

test_btf_that_the_kernel_rejects_gives_no_kfuncs() {
	builds 6.1 '^$'
	echo nonsense >btf
	objcopy --update-section .BTF=btf "$out/6.1/bloom.ko"
	loads 6.1 0
}

# The headers of Ubuntu and RHEL are like these: of a newer kernel than 6.1, and without vmlinux.
test_our_ids_are_those_of_resolve_btfids() {
	local resolve_btfids ours dir=$out/6.12 kernel

	kernel=$(kernel_dir 6.12)
	resolve_btfids=$kernel/build/tools/bpf/resolve_btfids/resolve_btfids
	builds 6.12 '^$'
	mkdir headers
	find "$kernel/build/" -mindepth 1 -maxdepth 1 ! -name vmlinux -exec ln -s {} headers \;
	touch before
	KIMAGE=$kernel/image exits 0 '^$' env -C "$dir" packaging/build-module "$PWD/headers" -s -j2
	is '' find headers "$kernel" -newer before
	loads 6.12 1

	ours=$(section "$dir/bloom.ko" .BTF_ids)
	objcopy --dump-section .BTF_ids=blank "$dir/bloom.o" copy.o
	objcopy --update-section .BTF_ids=blank "$dir/bloom.ko" theirs.ko
	"$resolve_btfids" -b "$kernel/build/vmlinux" theirs.ko
	is "${ours//$'\n'/ }" section theirs.ko .BTF_ids
}
