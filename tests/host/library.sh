# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# libkbloom: the cases of tests/library in several builds, and the library as it is installed.

builds=$top/build/library
beyond_the_stages='^lib_(build|damage|disk|locks|paths|power|reader|shared|stats|sweep|threads|versions|writer)'

# run_cases BUILD PATTERN-TO-LEAVE-OUT [MAKE-ARGUMENT...]: under $emulator, if that is set.
run_cases() {
	local cases=$builds/$1/library-cases name status failed=0 ran=0

	make -s -j"$(nproc)" -C "$top/tests/library" OUT="$builds/$1" "${@:3}"
	for name in $(${emulator:+"$emulator"} "$cases" | grep -vE "$2"); do
		mkdir "$name"
		status=0
		top=$top env -C "$name" ${emulator:+"$emulator"} "$cases" "$name" >"$name.said" 2>&1 || status=$?
		case $status in
		0) ((++ran)) ;;
		"$skipped") echo "skipped $name: $(<"$name.said")" ;;
		*) echo "not ok $name: $(<"$name.said")"; failed=1 ;;
		esac
		rm -rf "$name"
	done
	((ran > 0 && !failed))
}

test_cases() {
	run_cases plain '^$'
}

test_cases_on_the_portable_path() {
	KBLOOM_BACKEND=portable run_cases plain '^lib_(build|disk|locks|paths|sweep|threads|writer)'
}

# The other cases take AVX-512, if the CPU has it.
test_cases_on_the_avx2_path() {
	grep -qw avx2 /proc/cpuinfo || skip 'this CPU has no AVX2'
	KBLOOM_BACKEND=avx2 run_cases plain "$beyond_the_stages"
}

test_cases_on_arm64() {
	# shellcheck source=tests/vm/guest.sh
	. "$top/tests/vm/guest.sh"
	need_arm64_compiler
	need qemu-user:qemu-aarch64
	emulator=qemu-aarch64 run_cases arm64 "$beyond_the_stages" CC="$(arm64_compiler)" \
		CFLAGS='-O2 -Werror -static'
}

# The sanitizer's own allocator may be locked when a thread forks.
test_cases_with_sanitizers() {
	run_cases address 'inherits_nothing|a_child_keeps_no_lock' \
		CFLAGS='-O1 -fsanitize=address,undefined -fno-sanitize-recover=all'
}

install_here() {
	need_library
	make -s -j"$(nproc)" -C "$top/lib" install OUT="$builds/plain" CFLAGS='-O2 -g -Werror' \
		PREFIX="$PWD/usr"
	export PKG_CONFIG_PATH=$PWD/usr/lib/pkgconfig LD_LIBRARY_PATH=$PWD/usr/lib
}

# example FILE START END: the program between those lines.
example() {
	sed -n "/$2/,/$3/{/$2/d; /$3/q; s/\\\\en/\\\\n/; p}" "$1"
}

# shellcheck disable=SC2046
test_the_manuals_examples_build_by_pkg_config() {
	need g++:g++
	install_here
	is "$(<"$top/VERSION")" pkg-config --modversion kbloom
	example "$top/docs/library.md" '^```c$' '^```$' >seen.c
	gcc -std=c99 -Wall -Wextra -pedantic -Werror -o shared seen.c $(pkg-config --cflags --libs kbloom)
	gcc -static -o static seen.c $(pkg-config --static --cflags --libs kbloom)
	[[ $(readelf -d shared) == *'[libkbloom.so.0]'* ]]
	exits 1 'cannot open seen.bloom' ./shared a
	example "$top/docs/library.md" '^```sh$' '^```$' >commands
	is "$(sed -n 's/ and / /; s/.*# prints //p' commands | xargs)" bash -e commands
	is d ./static a c d

	example "$top/man/kbloom.3" '^#include <stdio.h>' '^\.Ed' | sed '1i #include <stdio.h>' >ask.cpp
	g++ -Wall -Werror -o ask ask.cpp $(pkg-config --cflags --libs kbloom)
	is 'a: 1 z: 0' ./ask a z
}

# As with Python's copy and a plug-in's, in a program that uses liburcu for itself.
# shellcheck disable=SC2046
test_it_lives_beside_another_copy_and_liburcu() {
	need liburcu-dev:'/usr/include/*/urcu/urcu-bp.h'
	install_here
	cp usr/lib/libkbloom.so.0 copy.so
	gcc -Wall -Werror -o beside "$top/tests/programs/beside.c" \
		$(pkg-config --cflags --libs kbloom) -lurcu-bp -ldl
	timeout 60 ./beside ./copy.so
}

test_only_the_api_is_exported_and_all_of_it_is_documented() {
	local api name

	install_here
	api=$(grep -oP '^\w[^(]*\Kkbloom_\w+(?=\()' usr/include/kbloom.h | sort | xargs)
	is "$api" sort <(nm -gj --defined-only usr/lib/libkbloom.a | grep -vE '^$|:$')
	is "$api" sort <(nm -Dj --defined-only usr/lib/libkbloom.so | sed -n 's/@@KBLOOM_0$//p')
	is 1 grep -cv @@ <(nm -Dj --defined-only usr/lib/libkbloom.so)
	for name in $api; do
		grep -qE "^\.It Ft .* Fn $name " "$top/man/kbloom.3" || fail "kbloom(3) lacks $name"
	done
}

# Debian has the other libraries' headers, and the kernel's, only beside glibc's.
test_it_compiles_for_musl_and_for_32_bits() {
	local headers

	[[ $(uname -m) == x86_64 ]] || skip 'this needs an x86-64 machine'
	need musl-tools:musl-gcc libc6-dev-i386:/usr/lib32/libc.so
	headers="-idirafter /usr/include/$(gcc -print-multiarch) -idirafter /usr/include"
	make -s -j"$(nproc)" -C "$top/lib" static OUT="$builds/musl" CC=musl-gcc \
		CFLAGS="-O0 -Werror $headers"
	make -s -j"$(nproc)" -C "$top/lib" static OUT="$builds/32" CFLAGS="-O0 -m32 -Werror $headers"
}

# Given such a timeout, the older of the two futex calls reads it as 0.
test_a_waiter_sleeps_with_32_bits_and_a_64_bit_time() {
	local flags calls

	[[ $(uname -m) == x86_64 ]] || skip 'this needs an x86-64 machine'
	need libc6-dev-i386:/usr/lib32/libc.so strace:strace
	flags=(-O0 -m32 -Werror -D_TIME_BITS=64 -D_FILE_OFFSET_BITS=64
		-idirafter "/usr/include/$(gcc -print-multiarch)")
	make -s -j"$(nproc)" -C "$top/lib" static OUT="$builds/time64" CFLAGS="${flags[*]}"
	gcc "${flags[@]}" -Wall -static -I"$top/include" -o waiter "$top"/tests/programs/{waiter,standins}.c \
		"$builds/time64/libkbloom.a" -pthread
	gcc "${flags[@]}" -static -o nothing -x c - <<<'int main(void) { return 0; }'
	./nothing || skip 'this kernel runs no 32-bit programs'
	strace -o /dev/null true || skip 'this needs ptrace'
	timeout 20 strace -f -o trace ./waiter
	calls=$(grep -c 'futex.*FUTEX_WAIT' trace)
	((calls < 200)) || fail "it made $calls calls to wait for half a second"
}
