# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What bloomctl tells people and programs: help, completion, the manual, sizes and statistics.

commands() {
	bloomctl help | grep -oP '^  \K[a-z]+'
}

# options_of COMMAND
options_of() {
	bloomctl help "$1" | sed -n '/^Options:/,/^$/p' | cut -c-26 | grep -oP ' \K--?[a-zA-Z-]+' || :
}

# prints PATTERN COMMAND...
prints() {
	local got

	got=$("${@:2}")
	[[ $got =~ $1 ]] || fail "'${*:2}' printed '$got', which lacks '$1'"
}

test_explains_itself() {
	local command word

	is 20 eval 'commands | wc -l'
	for command in $(commands); do
		prints "^Usage: bloomctl $command .*Example:" bloomctl help "$command"
		bloomctl "$command" --help | cmp - <(bloomctl help "$command")
	done
	for word in m k n p grow window hash seed kind; do
		prints $'\n'"  $word=[^ ]+ +[a-z]+ [a-z]" bloomctl create --help
	done
	is "bloomctl $(<"${top:?}/VERSION")" bloomctl --version
	exits 2 'give a command' bloomctl
	exits 2 "no command 'frob'" bloomctl frob
	exits 2 "no command 'frob'" bloomctl help frob
	exits 2 'does not take --count' bloomctl add -c x
	exits 2 'usage: bloomctl clear \[-f NAME' bloomctl clear small
	exits 2 '-f needs a name' bloomctl clear -f ''
	exits 2 "given twice, as 'a' and as 'b'" bloomctl clear -f a -f b
	exits 2 'give a NAME before the words' bloomctl create n=1k p=1%
}

test_has_every_command_and_option_in_the_manual() {
	local command option

	need mandoc:mandoc
	mandoc -Tascii -Owidth=999 "$top/man/bloomctl.8" | sed 's/.\x08//g' >manual
	prints '-F.--file.*--allow-loss' options_of claim
	for command in $(commands); do
		grep -qE "^ +(bloomctl |seal, )?$command\b" manual || fail "it lacks $command"
		for option in $(options_of "$command"); do
			grep -qE -- "[ []${option}[], ]|${option}$" manual || fail "it lacks $option"
		done
	done
}

# completes WANTED WORD...: what bash offers for the last word.
completes() {
	local COMP_WORDS=(bloomctl "${@:2}") COMP_CWORD=$(($# - 1))

	_bloomctl bloomctl "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}" || :
	is "$1" printf '%s\n' "${COMPREPLY[@]}"
}

test_completes_commands_options_and_values() {
	local command

	set +eE +o pipefail
	trap - ERR
	# shellcheck source=packaging/completion/bloomctl
	. "$top/packaging/completion/bloomctl"
	touch 'a list'
	for command in $(commands); do
		completes "$(options_of "$command" | xargs -r printf '%s\n' | paste -sd' ')" "$command" -
	done
	completes 'claim clear' cl
	completes verify help v
	completes --allow-loss claim --a
	completes 'a list' check -F a
	completes 'a list' add -i a
	completes '' add a
	completes 'a list' verify a
	completes root create x --owner roo
	completes 'kind= k=' create x k
	completes fingerprint size kind = f
	completes 'jhash siphash' size hash =
	completes DEFAULT restore DEF
}

test_sizes_each_kind() {
	prints 'memory: *1.[56] GiB' bloomctl size n=900M p=0.001
	prints 'n=1000000 p=1e-09.*can delete.*6.4 MiB.*touches 1 cache line.note.*build.*3.6 MiB$' \
		bloomctl size n=1M kind=fingerprint
	prints 'static.*memory: *1.1 GiB, 10.0 bits' bloomctl size n=900M p=0.001 kind=static
	exits 2 'p=2 is out of range' bloomctl size p=2
	exits 2 'p does not go with kind=fingerprint' bloomctl size kind=fingerprint p=1e-6
	exits 2 'm does not go with kind=fingerprint' bloomctl size kind=fingerprint m=1M
	exits 2 'is not bloom, fingerprint or static' bloomctl size kind=cuckoo
}

test_says_how_far_a_filter_has_grown() {
	bloomctl create -F f n=1k p=1e-6 seed=1
	bloomctl add -F f < <(seq 500)
	prints 'layers: *1.memory.*(49|50)\.[0-9]% of n' bloomctl stats -F f
	bloomctl add -F f < <(seq 5000)
	prints 'grown from a first n of 1000.*5.0 times the first n' bloomctl stats -F f
	exits 1 '^$' grep note: < <(bloomctl stats -F f)
	bloomctl add -F f < <(seq 300000)
	prints 'layers: *9, .*2.5 MiB.*note: .*n=(299|300)[0-9]{3} p=1e-06 would take 1.1 MiB' \
		bloomctl stats -F f

	bloomctl create -F g n=1k kind=fingerprint
	bloomctl add -F g < <(seq 700)
	bloomctl delete -F g < <(seq 200)
	prints 'fingerprint, which can delete.*slots taken.*about 500, 50.0% of n' bloomctl stats -F g
}

test_writes_any_file_name_as_json() {
	local name=$'a "b"\\\n\tcafé'

	need jq:jq
	bloomctl create -F "$name" n=1k kind=fingerprint
	bloomctl add -F "$name" x y
	bloomctl stats -F "$name" --json >got
	[[ $(jq -r .name got) == "$name" ]]
	is 'fingerprint 2 1 1000' jq -r '.kind, .items, .layers, .first_n' got
	mv "$name" $'caf\xe9'
	exits 2 'not UTF-8' bloomctl stats -F $'caf\xe9' --json
}

# Installing the package would start its server.
unpack_promtool() {
	open_suite bookworm
	unpack bookworm "$1" prometheus
}

# The module's files in /sys are stood in for, so that the metrics of live filters are checked too.
test_writes_metrics_that_promtool_accepts() {
	local promtool name=$'a "b"\\\ncafé'

	promtool=$(cached promtool 1 unpack_promtool 2>/dev/null)/usr/bin/promtool
	bloomctl create -F "$name" n=1k p=1e-6
	bloomctl stats -F "$name" --prometheus >got
	grep -qFx 'bloom_capacity_items{file="a \"b\"\\\ncafé"} 1000' got
	exits 0 '^$' "$promtool" check metrics <got

	mkdir -p sys/class/misc/bloom{,-urls} sys/module/bloom/parameters
	echo 512 | tee sys/class/misc/bloom{,-urls}/{m,layers} >sys/module/bloom/parameters/max_bytes
	unshare -rm true || skip 'live metrics need a user namespace'
	unshare -rm sh -c 'mount --bind sys /sys && bloomctl stats --all --prometheus' >got
	grep -qFx 'bloom_max_bytes{device="bloom-urls"} 512' got
	exits 0 '^$' "$promtool" check metrics <got
}
