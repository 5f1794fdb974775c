#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# kernel.sh NAME: fetch or build a kernel once, and print its directory, which
# holds "image" to boot and "build" to compile modules against.
#
#   5.10       Debian 11's stock kernel
#   6.1, 6.12  Debian 12's
#   debug      6.12 with KUnit and the sanitizers
#   uml        the newest kernel, as User-Mode Linux
#   timed      the same, with BPF's maps and x86's own barriers, for the benchmark
#   newest     the newest kernel's x86 headers, with no image
#   rt         Debian's stock 6.1 with PREEMPT_RT
#   kcsan      6.12 with the data race detector
#   arm64      6.12 with KUnit, cross-compiled
#   i386       6.12's 32-bit x86 headers, with no image
#   clang      6.12's x86 headers, configured for clang, with no image
#   source     the newest kernel's source tree, and nothing else
#   own        the KERNEL and KDIR of the environment

# shellcheck source=tests/vm/lib.sh
. "$(dirname "$0")/lib.sh"

fetch() {
	local suite=$1 flavour=$2 dir=$3 image headers parts release common

	open_suite "$suite"
	image=$(depends "$suite" "linux-image-$flavour" ^linux-image)
	release=${image#linux-image-}
	headers=linux-headers-$release
	parts=$(depends "$suite" "$headers" '^linux-(kbuild|headers.*common)')
	# shellcheck disable=SC2086
	unpack "$suite" "$dir" "$image" "$headers" $parts
	rm -rf "${dir:?}"/lib/modules "$dir"/usr/lib/modules
	ln -s "boot/vmlinuz-$release" "$dir/image"
	ln -s "usr/src/$headers" "$dir/build"
	# The packaged Makefile includes the common one by its installed path.
	common=$(echo "$dir"/usr/src/linux-headers-*-common*)
	sed -i "s|/usr/src/linux-headers-|$dir&|" "$dir/build/Makefile"
	[[ -f $common/Makefile ]] || die "$headers came without its common part"
}

# stock SUITE FLAVOUR. Modules are built with these packages, also for a kernel that is cached.
stock() {
	need gcc-12:gcc-12 libelf1:'/usr/lib/*/libelf.so.1' pahole:pahole lz4:lz4 xz-utils:xz
	cached "kernel-$name" stock fetch "$@"
}

sources() {
	local suite=$1 package=$2 dir=$3

	need xz-utils:xz
	open_suite "$suite"
	[[ $package != linux-source ]] || package=$(depends "$suite" linux-source ^linux-source-)
	unpack "$suite" "$dir/deb" "$package"
	say "unpacking $package"
	tar -xf "$dir/deb/usr/src/$package.tar.xz" -I 'xz -T0' -C "$dir" --strip-components=1
	rm -r "$dir/deb"
}

source_of() {
	cached "source-$1" "$2" sources "$1" "$2"
}

# build SUITE PACKAGE IMAGE DIRECTORY, from the options in $config.
build() {
	local image=$3 dir=$4 arch src lost targets=(modules_prepare)

	read -ra arch <<<"$(options_of "$name")"
	src=$(source_of "$1" "$2")
	cat "${config[@]}" >"$dir/wanted"
	[[ $name != i386 ]] || sed -i /64BIT/d "$dir/wanted"
	make -s -C "$src" O="$dir/build" "${arch[@]}" KCONFIG_ALLCONFIG="$dir/wanted" allnoconfig
	if lost=$(grep ^CONFIG "$dir/wanted" | grep -vxFf "$dir/build/.config"); then
		die "this kernel does not take: $lost"
	fi
	if [[ $image ]]; then
		targets=("${image##*/}" modules)
		ln -s "build/$image" "$dir/image"
	fi
	say "building the $name kernel, once (some minutes; a dot is 20 files)"
	make -C "$dir/build" "${arch[@]}" -j"$(nproc)" "${targets[@]}" |
		awk '/^  CC/ && ++n % 20 == 0 { printf "."; fflush() } END { print "" }'
}

built() {
	need gcc:gcc libc6-dev:/usr/include/stdio.h make:make flex:flex bison:bison bc:bc \
		libelf-dev:/usr/include/libelf.h
	config=("$top"/tests/vm/{common,"${options:-$name}"}.config)
	cached "kernel-$name" "$(cat "${config[@]}" | cksum)" build "$@"
}

own() {
	[[ -f ${KERNEL:-} && -d ${KDIR:-} ]] ||
		die "KERNEL must name a kernel image, and KDIR its build directory"
	mkdir -p "$cache/kernel-own"
	ln -sfn "$(realpath "$KERNEL")" "$cache/kernel-own/image"
	ln -sfn "$(realpath "$KDIR")" "$cache/kernel-own/build"
	echo "$cache/kernel-own"
}

name=$1 options=
case $name in
5.10) stock bullseye cloud-amd64 ;;
6.1) stock bookworm cloud-amd64 ;;
6.12) stock bookworm 6.12-cloud-amd64 ;;
rt) stock bookworm rt-amd64 ;;
debug | kcsan) built bookworm linux-source-6.12 arch/x86/boot/bzImage ;;
arm64)
	need_arm64_compiler
	need qemu-system-arm:qemu-system-aarch64
	built bookworm linux-source-6.12 arch/arm64/boot/Image
	;;
i386) options=newest built bookworm linux-source-6.12 '' ;;
clang)
	need clang:clang
	options=newest built bookworm linux-source-6.12 ''
	;;
uml | timed) built trixie-backports linux-source linux ;;
newest) built trixie-backports linux-source '' ;;
own) own ;;
source) source_of trixie-backports linux-source ;;
*) die "no kernel is called $name" ;;
esac
