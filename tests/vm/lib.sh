# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What the scripts share: the cache, progress lines and Debian's packages.

top=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
cache=${BLOOM_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/bloom}
PATH=$PATH:/usr/sbin:/sbin
# Variables of a calling make, such as KDIR, must not leak into kernel builds.
unset MAKEFLAGS MFLAGS MAKELEVEL

say() {
	printf '==> %s\n' "$*" >&2
}

die() {
	printf 'error: %s\n' "$*" >&2
	exit 1
}

# The mirror of the Debian archive labelled $1 in this machine's apt sources.
mirror() {
	# shellcheck disable=SC2016
	apt-get indextargets --format '$(REPO_URI)' "Label: $1" | head -n1
}

on_debian() {
	grep -qx ID=debian /etc/os-release
}

install_packages() {
	local sudo=()

	(($#)) || return 0
	on_debian || die "install what Debian calls: $*"
	((EUID == 0)) || sudo=(sudo)
	say "installing $*"
	mkdir -p "$cache"
	# apt takes one caller at a time.
	(
		flock 9
		"${sudo[@]}" apt-get -qq update
		"${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
			apt-get -qq install --no-install-recommends "$@"
	) 9>"$cache/apt.lock" >&2
}

# need PACKAGE:COMMAND-OR-FILE...: install the packages whose part is missing.
need() {
	local pair missing=()

	for pair; do
		command -v "${pair#*:}" >/dev/null || compgen -G "${pair#*:}" >/dev/null ||
			missing+=("${pair%%:*}")
	done
	install_packages "${missing[@]}"
}

# need_headers PART...: what "lib" or "tools" is built with.
need_headers() {
	local missing

	need gcc:gcc libc6-dev:/usr/include/stdio.h make:make
	read -ra missing <<<"$("$top/packaging/check-headers" --list "$@")"
	install_packages "${missing[@]}"
}

need_library() {
	need pkgconf:pkg-config
	need_headers lib
}

need_tools() {
	need_headers lib tools json
}

need_arm64_compiler() {
	need gcc-aarch64-linux-gnu:aarch64-linux-gnu-gcc \
		libc6-dev-arm64-cross:/usr/aarch64-linux-gnu/include/stdio.h
}

need_python() {
	local modules=/usr/lib/python3/dist-packages

	need python3-dev:'/usr/include/python3*/Python.h' python3-setuptools:$modules/setuptools \
		python3-wheel:$modules/wheel python3-pip:$modules/pip
}

# apt_in SUITE apt-get|apt-cache ARG...: apt on a private list, so that the
# machine's own sources and packages stay as they are. $architecture may name another's.
apt_in() {
	local dir=$cache/apt/$1${architecture:-}

	"$2" -o Dir::Etc::SourceList="$dir/sources.list" -o Dir::Etc::SourceParts=/dev/null \
		-o Dir::Etc::Preferences=/dev/null -o Dir::State::Status=/dev/null \
		-o Dir::State::Lists="$dir/lists" -o Dir::Cache="$dir" \
		-o APT::Architectures="${architecture:-amd64}" \
		-o APT::Architecture="${architecture:-amd64}" -o APT::Sandbox::User="$(id -un)" "${@:3}"
}

# open_suite SUITE [deb-src]: bring the private list of SUITE up to date.
open_suite() {
	local dir=$cache/apt/$1${architecture:-} main security
	local key='[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]'

	on_debian || die "fetching from $1 needs Debian; for a guest, name a kernel" \
		"of your own with KERNEL=<image> KDIR=<its build directory>"
	main=$(mirror Debian)
	security=$(mirror Debian-Security)
	[[ $main ]] || die "apt knows no Debian mirror: run 'apt-get update' as root"
	mkdir -p "$dir/lists/partial"
	{
		echo "${2:-deb} $key $main $1 main"
		if [[ $1 == bookworm && $security ]]; then
			echo "deb $key $security $1-security main"
		fi
	} >"$dir/sources.list"
	say "reading the package list of $1"
	apt_in "$1" apt-get -qq update >&2
}

# depends SUITE PACKAGE PATTERN: the dependencies of PACKAGE that match.
depends() {
	apt_in "$1" apt-cache depends "$2" | awk '/Depends:/ { print $2 }' | grep -E "$3" ||
		die "$2 in $1 depends on nothing like $3"
}

# unpack SUITE DIRECTORY PACKAGE...: download and unpack, never install.
unpack() {
	local deb

	say "fetching ${*:3}"
	mkdir -p "$2"
	(cd "$2" && apt_in "$1" apt-get -q download "${@:3}" >&2)
	for deb in "$2"/*.deb; do
		dpkg -x "$deb" "$2"
		rm "$deb"
	done
}

# What make must be told to build for the kernel $1. Ours have no BTF, so pahole may come and go.
options_of() {
	case $1 in
	# Debian 11 built it with gcc-10, which Debian 12 lacks.
	5.10) echo CC=gcc ;;
	uml) echo ARCH=um PAHOLE=none ;;
	timed) echo ARCH=um PAHOLE=none "KCFLAGS=-include$top/bench/kernel/x86.h" ;;
	newest) echo PAHOLE=none ;;
	arm64) echo ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu- ;;
	i386) echo ARCH=i386 ;;
	clang) echo CC=clang PAHOLE=none ;;
	esac
}

# cached NAME KEY COMMAND...: print the cache's directory NAME, first filling
# it by "COMMAND... DIRECTORY" unless that has succeeded with this KEY.
cached() {
	local dir=$cache/$1

	mkdir -p "$cache"
	(
		flock 9
		[[ -f $dir/.done && $(<"$dir/.done") == "$2" ]] && exit
		rm -rf "$dir"
		mkdir -p "$dir"
		"${@:3}" "$dir" >&2
		echo "$2" >"$dir/.done"
	) 9>"$dir.lock"
	echo "$dir"
}

shopt -s inherit_errexit
set -euo pipefail
export top
