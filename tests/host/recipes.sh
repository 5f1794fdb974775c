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
		printing' "$top/docs/recipes.md" | sed -E 's/n=("?[0-9]+)M/n=\1k/'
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

# The stand-in for curl fails at one URL, and at another kills the loop that runs it.
test_each_new_item() {
	local heading='Process each new item'

	{ seq 20 && seq 20; } >urls.txt
	# shellcheck disable=SC2016
	stand_in curl 'case $4 in 3) exit 22 ;; 12) kill -9 $PPID ;; *) echo "$4" >>fetched ;; esac'
	recipe "$heading" 2>/dev/null
	is '1 2 4 5 6 7 8 9 10 11' bloomctl check -F done.bloom < <(seq 20)
	# shellcheck disable=SC2016
	stand_in curl 'echo "$4" >>fetched'
	recipe "$heading"
	sort -n fetched | cmp - <(seq 20)

	cat - <(block python "$heading" 1) >job.py <<-END
		import itertools, kbloom, sys
		batches = [["20", "21", "21"], ["22", "23"]]
		def process(items):
		    print(*items)
		    assert sys.argv[1] not in items
	END
	export PYTHONPATH=$top/build/programs/python PYTHONDONTWRITEBYTECODE=1
	is '21 22 23 1' eval '/usr/bin/python3 job.py 23 2>/dev/null || echo $?'
	is ' 22 23' /usr/bin/python3 job.py none
}

test_json_events() {
	local day heading='JSON events over several days' format='{"event":{"id":"e%.0f"},"ok":true}'

	need zstd:zstd
	bloomctl create -F events.bloom n=100k kind=fingerprint
	export day
	for day in 1 2 3; do
		seq -f "$format" $((day * 100000 - 105000)) $((day * 100000)) | zstd >events-$day.jsonl.zst
		# The filter fits within this limit, and a day's events do not.
		exits 2 'File too large' eval "(ulimit -f 3400; recipe '$heading')"
		recipe "$heading"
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
	block python "$heading" 1 >keep_new.py
	"$python" -c 'if True:
		import polars as pl
		for day in range(5, 17):
			urls = [f"u{i}" for i in range(day * 1000 - 500, day * 1000 + 1000)]
			pl.DataFrame({"url": urls * 2 + [None]}).write_parquet(f"visits-{day}.parquet")'
	for day in {5..16}; do
		exits 137 '' "$python" "$top/tests/python/kill.py" "$day" keep_new.py "$day"
		"$python" keep_new.py "$day"
	done
	"$python" -c 'if True:
		import polars as pl
		urls = pl.read_parquet([f"new-{day}.parquet" for day in range(5, 17)])["url"]
		print(urls.null_count(), *urls.drop_nulls(), sep="\n")' >got
	{ echo 12 && seq -f u%.0f 4500 16999; } | cmp - got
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
	# With a seed of its own, it would refuse one password in a thousand of those below.
	sh -ec "$(block sh 'A breach list' 1) seed=1"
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

test_a_list_in_parts() {
	local i

	export i
	for i in 1 2 3; do
		breach_list ${i}000 ${i}999 | gzip >share-$i.txt.gz
		recipe 'A list that is made in parts'
	done
	recipe 'A list that is made in parts' 2
	is 3000 bloomctl check -F breached.bloom -d: -k1 --lower -c < <(breach_list 1 5000)
}

test_shipping_a_days_additions() {
	local day heading="Shipping a day's additions"

	need zstd:zstd
	sh -ec "$(grep -oP 'bloomctl create -F all[\w. =]*' "$top/docs/recipes.md" | sed s/100M/100k/)"
	export day
	for day in 1 2; do
		seq ${day}00 ${day}99 >new-$day.txt
		recipe "$heading"
		recipe "$heading" 2
	done
	is 200 bloomctl check -F all.bloom -c < <(seq 1000)
	(($(stat -c %s day-2.bloom.zst) * 100 < $(stat -c %s all.bloom)))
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
	local words size p bits k lines rows=0 recipes=0

	# Each recipe's file is what the words of its --create make, and a 512th more for checksums.
	while IFS='|' read -r size words; do
		[[ $words == *p=* ]] || words+=' kind=fingerprint'
		# shellcheck disable=SC2086
		bloomctl size $words | awk -v number="${size% *}" -v unit="${size#* }," '
			/^memory:/ { exit !($3 == unit && $2 <= number && number < $2 * 1.003) }' ||
			fail "$words does not take $size"
		((++recipes))
	done < <(tr '\n' ' ' <"$top/docs/recipes.md" | sed 's/## /\n/g' | sed -nE "
		s/dict\(n=\"(\w+)\"\)/n=\1/; s/create=(n=\w+)/create='\1'/
		s/build -F \S+ (p=\S+)(.*For ([0-9]+) million)/create='kind=static n=\3M \1'\2/
		s/.*create='([^']*)'.*The file takes (\S+ .iB).*/\2|\1/p
		s/.*The file takes (\S+ .iB).*/\1|/p")
	is 10 echo "$recipes"

	while IFS='| ' read -r _ p bits k lines; do
		size=$(bloomctl size n=1M p="$p")
		[[ $size == *" k=$k "*" $bits bits an item"*"touches $lines cache"* ]] || fail "$size"
		((++rows))
	done < <(sed -n '/^## Choosing p/,/^## /{/^| [0-9]/p}' "$top/docs/sizing.md")
	((rows))
}
