# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The recipes that need no module, as docs/recipes.md gives them, with smaller filters.

# recipe HEADING [NUMBER]: run that section's first block of commands, or another.
recipe() {
	local commands

	# shellcheck disable=SC2154
	commands=$(awk -v heading="## $1" -v wanted="${2:-1}" '
		/^## / { inside = $0 == heading }
		/^```/ { printing = inside && $0 == "```sh" && ++block == wanted; next }
		printing' "$top/docs/recipes.md" | sed -E 's/n=([0-9]+)M/n=\1k/')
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

test_breach_list() {
	breach_list 1 1000 >pwned-passwords.txt
	recipe 'A breach list'
	password=secret-1 is 'choose another password' recipe 'A breach list' 2
	password=secret-1000 is 'choose another password' recipe 'A breach list' 2
	password=secret-1001 is accepted recipe 'A breach list' 2
	rm breached.bloom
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
