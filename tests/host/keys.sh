# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The fold that a file keeps, keys of several fields, claim -n and -v, and packed snapshots.

# figure NAME [FILE]: a statistic, as JSON has it.
figure() {
	bloomctl stats -F "${2:-f}" --json | grep -oP "\"$1\":\"?\K[^\",}]*"
}

# keys_are FORMAT OPTIONS ITEM...: printf's text gives just these items, whose escapes count too.
# shellcheck disable=SC2059,SC2086
keys_are() {
	rm -f f
	printf "$1" | bloomctl add -F f --create $2
	printf '%b\0' "${@:3}" >items
	is $(($# - 2)) figure items
	is $(($# - 2)) bloomctl check -F f -zc <items
}

test_the_first_add_sets_the_fold() {
	bloomctl add -F f --create --fold 'Ann@X.org'
	is 'unicode Ann@X.org ＡNN@x.org' eval "figure fold; bloomctl check -F f Ann@X.org ＡNN@x.org"
	is Bo bloomctl claim -F f Bo bO ANN@x.org
	is 'bo,x' bloomctl claim -F f --csv -k 1,2 bo,x ' BO , X'
	bloomctl delete -F f BO
	exits 1 '^$' bloomctl check -F f --fold bo
	exits 2 'line 1, which is not UTF-8' bloomctl add -F f < <(printf '\351\n')
	for command in add check claim delete; do
		exits 2 'f has fold=unicode, which --lower contradicts' bloomctl $command -F f --lower a
	done
	bloomctl stats -F f | grep -q '^sizing:.* fold=unicode$'
	bloomctl stats -F f --prometheus | grep -q '^bloom_info{.*,fold="unicode"} 1$'
	bloomctl save -F f saved
	bloomctl create -F copy --from saved
	bloomctl clear -F copy
	is unicode figure fold copy
}

test_nothing_else_sets_the_fold() {
	bloomctl create -F f n=1k kind=fingerprint
	exits 1 '^$' bloomctl check -F f --lower A
	is A bloomctl claim -n -F f --lower A a
	bloomctl delete -F f --lower A
	bloomctl add -F f Ann
	bloomctl add -F f --lower Bo
	is 'none Ann bo' eval 'figure fold; bloomctl check -F f Ann ann Bo bo'
}

# As in a pipeline from "claim -n" to "add", on a new file.
test_a_run_goes_on_when_another_sets_its_fold() {
	local option line

	for option in --lower --csv; do
		rm -f f
		coproc bloomctl claim -n -F f --create $option 2>said
		exec 3<&"${COPROC[0]}" 4>&"${COPROC[1]}"
		echo Ann >&4
		read -rt 20 line <&3
		bloomctl add -F f --lower Ann Bo
		printf 'BO\nCy\n' >&4
		read -rt 20 line <&3 || line=$(<said)
		case $option,$line in
		--lower,Cy | --csv,*'f now has fold=lower'*) ;;
		*) fail "$option: $line" ;;
		esac
		kill $! 2>/dev/null || :
		wait $! || :
	done
}

test_merges_only_like_folds() {
	local name

	for name in lower unicode plain empty; do
		bloomctl create -F $name n=1k p=1e-9 seed=1
	done
	bloomctl create -F other n=1k p=1e-9 seed=2
	bloomctl add -F lower --lower Ann
	bloomctl add -F unicode --fold Bo
	bloomctl add -F plain Cy
	exits 2 "fold is not the filter's" bloomctl merge -F lower unicode
	exits 2 "fold is not the filter's" bloomctl merge -F lower plain
	exits 2 "fold is not the filter's" bloomctl merge -F plain --force lower
	exits 2 "seed is not the filter's" bloomctl merge -F other lower
	is none figure fold other
	bloomctl merge -F empty lower
	is ANN bloomctl check -F empty ANN
}

test_takes_ranges() {
	keys_are 'a b c  d\ne f g\n' '-k 3-' 'c\td' g
	keys_are 'a:b:c:d\n' '-d: -k 4,2-3,1-1' 'd\tb\tc\ta'
	keys_are '"x""1",y,"z""2"\n' '--csv -k 3-,1-2,1' 'z"2\tx"1\ty\tx"1'
	keys_are 'x,2024-01\n1,2\n' '--csv -k 2024-01' 2
	keys_are "$(seq -s' ' 100)\n" '-k 2-' "$(seq -s'\t' 2 100)"
	# One field with a tab is not two.
	keys_are '1,a\tb\n1,a,b\n' '--csv -k 2-' '\\\ta\tb' 'a\tb'
	exits 2 'too few fields' bloomctl add -F f -k 3- 'a b'
	exits 2 'too few fields' bloomctl add -F f -k 2-3 'a b'
	exits 2 'quote out of place' bloomctl add -F f --csv -k 1- 'a,"b"c'
	exits 2 'no field 0' bloomctl add -F f -k 0-2 a
	exits 2 "'3-2' is not a field's number" bloomctl add -F f -k 3-2 a
}

test_takes_several_members() {
	keys_are '{"b":{"c":"x\\ty"},"a":7}\n{"a":"","b":{"c":"z"}}\n' '--json a --json b.c' \
		'7\tx\\ty' '\tz'
	exits 2 'has null there' bloomctl add -F f --json a --json b '{"a":1,"b":null}'
	exits 2 'has no such member' bloomctl add -F f --json a --json b '{"b":1}'
	exits 2 'has an empty string' bloomctl add -F f --json a --json b '{"a":"","b":""}'
	# shellcheck disable=SC2046
	exits 2 'at most 32 times' bloomctl add -F f $(printf -- '--json a%s ' {1..33})
}

test_create_takes_words() {
	bloomctl add -F f --create='n=5k window=1h fold=lower' A
	is 'fingerprint 5000 3600 lower' eval 'figure kind; figure first_n; figure window; figure fold'
	bloomctl add -F f --create=n=9k b
	is 'a B' bloomctl check -F f a B
	is x bloomctl claim -F g --create='n=2k p=1e-7' x
	is 'bloom 1e-07' eval 'figure kind g; figure p g'
	exits 2 'size is not a sizing word' bloomctl add -F f --create=size=1 a
	exits 2 'kind=bloom needs p' bloomctl add -F h --create=kind=bloom a
	[[ ! -e h ]]
}

# The list has repeats near and far, and is many chunks long.
test_a_dry_run_and_the_repeats_agree_with_claim() {
	local option

	{ seq 1 2 300000 && seq 200000 | sed p && seq 150000 450000; } >list
	for option in -i '-k1 -i'; do
		rm -f f
		seq 1 3 400000 | bloomctl add -F f --create
		cp f before
		cp f repeats
		# shellcheck disable=SC2086
		bloomctl claim -n -F f $option list >foreseen
		cmp f before
		# shellcheck disable=SC2086
		bloomctl claim -F f $option list | cmp - foreseen
		# shellcheck disable=SC2086
		bloomctl claim -v -F repeats $option list >got
		awk 'seen[$0]++ || ($0 % 3 == 1 && $0 <= 400000)' list | cmp - got
		exits 1 '^$' bloomctl claim -n -F repeats -i list
		bloomctl claim -nv -F before <list | cmp - got
	done
}

test_a_dry_run_and_the_repeats_in_detail() {
	local rows=$'id,x\n1,a\n,b\n1,c\n2,d'

	bloomctl add -F f --create 2
	is 'id,x 1,a ,b 2' eval "bloomctl claim -n -F f --csv -k id <<<'$rows' 2>said || echo \$?"
	grep -q 'no key, and was passed on' said
	is 'id,x 1,c 2,d 2' eval "bloomctl claim -v -F f --csv -k id <<<'$rows' 2>said || echo \$?"
	grep -q 'no key, and was left out' said
	exits 1 '^$' bloomctl claim -v -F f 3
	exits 0 '^$' bloomctl claim -qv -F f 3
	is '' bloomctl claim -nq -F f 4
	bloomctl seal -F f
	is 4 bloomctl claim --dry-run -F f 3 4

	bloomctl create -F full n=100 p=1e-9 grow=0
	exits 2 full bloomctl add -F full < <(seq 1000)
	exits 2 'claim would refuse' bloomctl claim -n -F full new
}

test_a_dry_run_needs_only_read_permission() {
	((EUID == 0)) || skip 'this needs root'
	bloomctl add -F f --create a
	chmod 644 f
	cp "$(command -v bloomctl)" .
	is b setpriv --reuid 65534 ./bloomctl claim -n -F f a b b
	exits 2 'ermission' setpriv --reuid 65534 ./bloomctl claim -F f b
}

test_a_full_window_still_tells_the_repeats() {
	bloomctl create -F f n=1003 kind=fingerprint window=1h
	is '5 7' bloomctl claim -v -F f < <(seq 5 && echo 5 && seq 6 9000 && echo 7) 2>said
	grep -q 'f is full' said
}

test_a_dry_run_forgets_with_the_window() {
	bloomctl create -F f n=1k kind=fingerprint window=1s
	is 'a a' bloomctl claim -n -F f < <(echo a && echo a && sleep 2 && echo a)
}

test_takes_packed_snapshots() {
	local packed

	need gzip:gzip zstd:zstd zip:zip
	bloomctl create -F day n=100k p=1e-9 seed=1
	seq 1000 | bloomctl add -F day
	bloomctl save -F day plain
	gzip -k plain
	zstd -q plain
	zip -q plain.zip plain
	tar -czf plain.tgz plain
	for packed in plain.{gz,zst,zip,tgz}; do
		rm -f f g
		is "$packed: whole, version 4" bloomctl verify "$packed"
		bloomctl create -F f --from "$packed"
		cmp f plain
		bloomctl clear -F f
		bloomctl load -F f - < <(cat "$packed")
		is 1000 bloomctl check -F f -c < <(seq 2000)
		bloomctl create -F g n=100k p=1e-9 seed=1
		bloomctl merge -F g "$packed" "$packed"
		is 1000 bloomctl check -F g -c < <(seq 2000)
	done

	# All of the snapshot is there, and only gzip's own checksum is wrong.
	{ head -c -8 plain.gz && printf '\0\0\0\0' && tail -c4 plain.gz; } >bad.gz
	tar -cf two.tar plain day
	tar -cf none.tar -T /dev/null
	bloomctl clear -F f
	cp f before
	exits 2 'bad.gz: the gzip data is damaged' bloomctl load -F f bad.gz
	exits 2 'two.tar: it has more than one file' bloomctl merge -F f two.tar
	exits 2 'bad.gz: the gzip data is damaged' bloomctl create -F h --from bad.gz
	exits 2 'not a bloom snapshot' bloomctl load -F f <(seq 1000000 | gzip || :)
	cmp f before
	[[ ! -e h ]]
	is 'plain.zst: whole, version 4 2' eval 'bloomctl verify bad.gz none.tar plain.zst 2>said || echo $?'
}
