# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What shell tests check with, in a guest and on the host, and how one is run and reported.

# The exit status of a test, in any language, that cannot run here.
skipped=77

# is WANTED COMMAND...: COMMAND succeeds, and prints the words WANTED.
is() {
	local got

	got=$("${@:2}")
	[[ ${got//$'\n'/ } == "$1" ]] || fail "'${*:2}' printed '$got', not '$1'"
}

# exits STATUS PATTERN COMMAND...: COMMAND exits so, and its errors match.
exits() {
	local said status=0

	said=$("${@:3}" 2>&1 >/dev/null) || status=$?
	[[ $status == "$1" && $said =~ $2 ]] ||
		fail "'${*:3}' gave $status and '$said', not $1 and '$2'"
}

# fail MESSAGE: the line is the test's own, however deep the call is.
fail() {
	echo "line ${BASH_LINENO[-4]}: $*"
	exit 1
}

# skip REASON
skip() {
	echo "$*"
	exit $skipped
}

# run_page FILE PLACE: run the blocks of a Markdown file that follow <!-- test: PLACE -->.
# Each must print just what it states. In a console block, "# " and "$ " start commands, the rest
# is what they print, and a last "..." stands for more. In Python, it is: print(1 + 1)    # 2
run_page() {
	local block

	mkdir .blocks
	awk -v mark="<!-- test: $2 -->" '
		file && /^```/ { close(file); file = "" }
		file { print >file }
		marked && /^```/ { file = sprintf(".blocks/%02d.%s", ++n, substr($0, 4)) }
		NF { marked = $0 == mark }' "$1"
	for block in .blocks/*; do
		case $block in
		*.python)
			sed -n 's/^ *print(.*)  *# //p' "$block" >.wanted
			python3 "$block" >.got 2>&1 || fail "$block failed: $(<.got)"
			;;
		*.console)
			sed '/^[#$] /d' "$block" >.wanted
			sed -n 's/^[#$] //p' "$block" >.commands
			bash -e .commands >.got 2>&1 || fail "$block failed: $(<.got)"
			;;
		*) fail "$1 has no block to run for '$2', or one in an unknown language" ;;
		esac
		if [[ $(tail -n1 .wanted) == ... ]]; then
			sed -i "$(wc -l <.wanted),\$s/.*/.../; /^\.\.\.\$/q" .got
		fi
		diff -u .wanted .got >&2 || fail "$block of $1 does not print what it states"
	done
}

# run_shell_test DIRECTORY SUITE.NAME: run test_NAME of DIRECTORY/SUITE.sh.
run_shell_test() {
	set -eE -o pipefail
	shopt -s inherit_errexit
	trap 'echo "line $LINENO: failed: $BASH_COMMAND" >&2' ERR
	# shellcheck disable=SC1090
	. "$1/${2%%.*}.sh"
	"test_${2#*.}"
}

# report_test NAME STATUS SECONDS OUTPUT-FILE
report_test() {
	case $2 in
	0) echo "ok $1 ($3 s)" ;;
	"$skipped") echo "skipped $1 ($3 s)" ;;
	*) echo "not ok $1 ($3 s)" ;;
	esac
	awk '{ print "    " $0 }' "$4"
}
