# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# The recipes that need no module, as docs/recipes.md gives them, with smaller filters.

# shellcheck source=tests/conda.sh
. "$top/tests/conda.sh"

# block LANGUAGE HEADING NUMBER
block() {
	awk -v language="$1" -v heading="## $2" -v wanted="$3" '
		/^## / { inside = $0 == heading }
		/^```/ { printing = inside && $0 == "```" language && ++block == wanted; next }
		printing' "$top/docs/recipes.md" | sed -E 's/n=([0-9]+)M/n=\1k/'
}

# recipe HEADING [NUMBER]: run that section's first block of commands, or another.
recipe() {
	local commands

	commands=$(block sh "$1" "${2:-1}")
	[[ $commands ]] || fail "there is no such recipe: $*"
	sh -ec "$commands"
}

# breach_list FIRST LAST: as it is published, of the passwords "secret-FIRST" to "secret-LAST".
breach_list() {
	need python3:python3
	python3 -c "
import hashlib
for i in range($1, $2 + 1):
    print(hashlib.sha1(b'secret-%d' % i).hexdigest().upper(), i, sep=':', end='\r\n')"
}

# stand_in COMMAND SCRIPT
stand_in() {
	mkdir -p bin
	printf '#!/bin/sh\n%s\n' "$2" >"bin/$1"
	chmod +x "bin/$1"
	PATH=$PWD/bin:$PATH
}

# help_example COMMAND: run the example in its help, with a file for the live filter "urls".
help_example() {
	sh -ec "$(bloomctl help "$1" | tail -n1 |
		sed -E 's/ (-f )?urls/ -F urls/; s/n=([0-9]+)M/n=\1k/; s/--group \w+//')"
}

test_logs() {
	seq 1 30000 | gzip >access.log.1.gz
	seq 20000 50000 | gzip >access.log.2.gz
	seq 40000 60000 >access.log
	recipe 'Logs without repeats'
	seq 60000 | cmp - unique.log
}

test_json_events() {
	local day heading='JSON events over several days' format='{"event":{"id":"e%.0f"},"ok":true}'

	need zstd:zstd
	recipe "$heading"
	export day
	for day in 1 2 3; do
		seq -f "$format" $((day * 100000 - 105000)) $((day * 100000)) | zstd >events-$day.jsonl.zst
		# The filter fits within this limit, and a day's events do not.
		exits 2 'File too large' eval "(ulimit -f 3400; recipe '$heading' 2)"
		recipe "$heading" 2
	done
	seq -f "$format" -5000 300000 | cmp - <(cat new-{1,2,3}.jsonl)
}

test_csv_export() {
	printf '\357\273\277Name,Email\r\n"Lee, Ann",ann@example.org\r\n' >last-month.csv
	printf '\357\273\277Id,Note,Email\r\n1,,ANN@example.org\r\n2,"a\nb",bo@example.org\r\n' \
		>this-month.csv
	recipe 'New rows of a CSV export'
	printf 'Id,Note,Email\r\n2,"a\nb",bo@example.org\r\n' | cmp - new.csv
	recipe 'New rows of a CSV export' 2
	is bo@example.org bloomctl check -F customers.bloom {ann,bo}@example.org
}

# Each day's run is killed one step later than the last one, and is then repeated.
test_daily_parquet() {
	local day python heading='New rows of daily Parquet files'

	need_micromamba
	python=$(frames_python)
	export PYTHONPATH=$top/build/programs/python PYTHONDONTWRITEBYTECODE=1
	recipe "$heading"
	block python "$heading" 1 >keep_new.py
	"$python" -c 'if True:
		import polars as pl
		for day in range(5, 23):
			urls = [f"u{i}" for i in range(day * 1000 - 500, day * 1000 + 1000)]
			pl.DataFrame({"url": urls * 2 + [None]}).write_parquet(f"visits-{day}.parquet")'
	for day in {5..22}; do
		exits 137 '' "$python" "$top/tests/python/kill.py" "$day" keep_new.py "$day"
		"$python" keep_new.py "$day"
	done
	"$python" -c 'if True:
		import polars as pl
		urls = pl.read_parquet([f"new-{day}.parquet" for day in range(5, 23)])["url"]
		print(urls.null_count(), *urls.drop_nulls(), sep="\n")' >got
	{ echo 18 && seq -f u%.0f 4500 22999; } | cmp - got
}

# await_alert LINE: it comes to the file "got".
await_alert() {
	for _ in {1..400}; do
		! grep -qx "$1" got || return 0
		sleep 0.05
	done
	fail "the alert '$1' never came: $(<said)"
}

test_alerts() {
	local alert

	: >alerts.log
	coproc recipe 'Alerts without a flood'
	for alert in disk fan; do
		printf 'disk\n%s\n' $alert >>alerts.log
		read -rt 20 <&"${COPROC[0]}"
		is $alert echo "$REPLY"
	done
}

test_alerts_in_a_flood() {
	: >alerts.log
	recipe 'Alerts without a flood' >got 2>said &
	echo first >>alerts.log
	await_alert first
	seq 300000 >>alerts.log
	echo 'after the flood' >>alerts.log
	await_alert 'after the flood'
	grep -q 'alerts.bloom is full' said
}

test_alerts_from_a_log_that_is_rotated() {
	echo first >alerts.log
	recipe 'Alerts without a flood' >got 2>said &
	await_alert first
	mv alerts.log alerts.log.1
	echo second >alerts.log
	await_alert second
}

test_breach_list() {
	breach_list 1 1000 >pwned-passwords.txt
	recipe 'A breach list'
	password=secret-1 is 'choose another password' recipe 'A breach list' 2
	password=secret-1000 is 'choose another password' recipe 'A breach list' 2
	password=secret-1001 is accepted recipe 'A breach list' 2
	# Other programs print a digest in capitals.
	stand_in sha1sum "$(type -P sha1sum) | tr a-f A-F"
	password=secret-1 is 'choose another password' recipe 'A breach list' 2
	password=secret-1001 is accepted recipe 'A breach list' 2
	stand_in sha1sum 'exit 1'
	password=secret-1 is 'cannot check the password now' recipe 'A breach list' 2
	rm bin/sha1sum breached.bloom
	password=secret-1 is 'cannot check the password now' recipe 'A breach list' 2 2>/dev/null
}

test_breach_list_in_parts() {
	local i

	export i
	for i in 1 2 3; do
		breach_list ${i}000 ${i}999 | gzip >share-$i.txt.gz
		recipe 'A breach list, built in parts'
	done
	recipe 'A breach list, built in parts' 2
	is 3000 bloomctl check -F breached.bloom -d: -k1 --lower -c < <(breach_list 1 5000)
}

test_the_helps_examples_fit_together() {
	local digest

	help_example create
	printf 'https://example.org/%s\n' retry kept | gzip >visited.txt.gz
	help_example add
	help_example delete
	is https://example.org/kept bloomctl check -F urls -i visited.txt.gz

	breach_list 1 1 >pwned-passwords.txt
	recipe 'A breach list'
	digest=$(head -c40 pwned-passwords.txt)
	digest=$digest is 1 help_example check
	digest=${digest,,} is 1 help_example check
}

# All but the line that needs root.
test_the_man_pages_examples() {
	local i

	for i in 1 2; do
		seq $i 1000 | gzip >$i.log.gz
		bloomctl create -F part-$i.bloom n=10k p=1e-9 seed=1
		seq ${i}000 ${i}999 | bloomctl add -F part-$i.bloom
	done
	sed -n 's/n=100M/n=100k/; /^\.Sh EXAMPLES/,/^\.Sh/{/^bloomctl /p}' "$top/man/bloomctl.8" >commands
	sh -e commands | cmp - <(seq 1000)
	is 2000 bloomctl check -F all.bloom -c < <(seq 5000)
}

test_the_sizes_that_the_manual_states() {
	local words size p bits k lines rows=0

	words=$(grep -om1 'n=900M p=[0-9.]*' "$top/docs/recipes.md")
	size=$(grep -oP 'The file takes \K[^,]*' "$top/docs/recipes.md")
	# shellcheck disable=SC2086
	[[ $(bloomctl size $words) == *" $size,"* ]]

	while IFS='| ' read -r _ p bits k lines; do
		size=$(bloomctl size n=1M p="$p")
		[[ $size == *" k=$k "*" $bits bits an item"*"touches $lines cache"* ]] || fail "$size"
		((++rows))
	done < <(sed -n '/^## Choosing p/,/^## /{/^| [0-9]/p}' "$top/docs/sizing.md")
	((rows))
}
