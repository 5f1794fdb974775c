# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Lists as people have them: packed, encoded, and with the item in a field.

packers=(gzip bzip2 xz zstd)

begin() {
	need gzip:gzip bzip2:bzip2 xz-utils:xz zstd:zstd zip:zip python3:python3
	rm -f f
	bloomctl create -F f "${@:-kind=fingerprint}" n=10k seed=1
}

# new FORMAT OPTION...: what claim prints of printf's text, in a new filter, with '|' for line feeds.
new() {
	begin
	# shellcheck disable=SC2059
	printf "$1" | bloomctl claim -F f "${@:2}" | tr '\n' '|'
}

# holds ITEM...: the filter has these items, and no others.
holds() {
	is $# bloomctl check -F f -c -- "$@"
	is "$#" eval "bloomctl stats -F f --json | grep -oP '\"items\":\K\d+'"
}

# same_as_plain FILE: from a file, a redirection and a pipe, it gives the lines of the file "plain".
same_as_plain() {
	begin
	bloomctl check -F f -v -i "$1" | cmp - plain
	bloomctl check -F f -v <"$1" | cmp - plain
	dd status=none bs=1000 <"$1" | bloomctl claim -F f | cmp - plain
}

# A pipe that gives one byte at a time.
trickle() {
	python3 -c '
import os, sys, time
for byte in sys.stdin.buffer.read():
    os.write(1, bytes([byte]))
    time.sleep(0.001)'
}

test_unpacks_each_format() {
	local packer

	begin
	seq 100000 >plain
	for packer in "${packers[@]}"; do
		$packer <plain >packed
		same_as_plain packed
		is '' bloomctl claim -F f -q x
		exits 1 '^$' bloomctl check -F f < <($packer </dev/null)
	done
	pzstd -q <plain >packed
	same_as_plain packed
	zstd --long=28 < <(cat plain) >packed
	same_as_plain packed
	gzip <plain | xz >packed
	same_as_plain packed
	for _ in {1..9}; do gzip <packed >again && mv again packed; done
	exits 2 'packed more than 8 times' bloomctl add -F f <packed
}

test_reads_streams_that_follow_one_another() {
	local packer

	begin
	seq 4000 >plain
	for packer in "${packers[@]}"; do
		# The second stream starts in mid-line.
		{ head -c 100 plain | $packer; $packer </dev/null; tail -c +101 plain | $packer; } >both
		same_as_plain both
	done
	{ seq 2000 | xz; head -c 8 /dev/zero; seq 2001 4000 | gzip; head -c 99999 /dev/zero; } >both
	same_as_plain both
	begin
	exits 2 'input: line 3: the gzip data is followed by something else' \
		bloomctl add -F f < <(seq 2 | gzip; echo 3)
	holds 1 2
}

test_names_where_input_is_cut_or_damaged() {
	local packer said line size

	begin
	seq 300000 >plain
	for packer in "${packers[@]}"; do
		begin
		$packer -1 <plain >whole
		head -c $(($(wc -c <whole) * 3 / 4)) whole >part
		said=$(! bloomctl claim -F f -i part 2>&1 >got)
		line=$(($(wc -l <got) + 1))
		is "bloomctl: part: line $line: the $packer data is cut short" echo "$said"
		((line > 100000))
		seq $((line - 1)) | cmp - got
		bloomctl check -F f <plain | cmp - got

		seq 20 | $packer >whole
		for size in $(seq 10 7 $(($(wc -c <whole) - 1))) $(($(wc -c <whole) - 1)); do
			exits 2 'cut short' bloomctl check -F f < <(head -c "$size" whole)
		done
		printf '\125' | dd status=none of=whole bs=1 seek=$((size - 5)) conv=notrunc
		exits 2 "whole: line [0-9]+: the $packer data is damaged" bloomctl check -F f -i whole
	done
}

test_reads_an_archive_of_one_file() {
	local archive

	begin
	seq 50000 >plain
	mkdir -p __MACOSX folder
	echo other | tee __MACOSX/._plain >other
	zip -qr one.zip folder plain __MACOSX
	tar -czf one.tgz folder plain
	zip -q two.zip plain other
	tar -cf two.tar plain other
	same_as_plain one.zip
	same_as_plain one.tgz
	for archive in two.zip two.tar; do
		begin
		exits 2 'archive holds several files' bloomctl add -F f -i $archive
		exits 1 '^$' bloomctl check -F f 1 other
		exits 2 'line 50001: .* several files' bloomctl add -F f < <(cat $archive)
	done
	exits 2 'cannot read the zip archive' bloomctl add -F f < <(head -c 5000 one.zip)
	exits 2 'gzip data is cut short' bloomctl add -F f < <(head -c -4 one.tgz)
	exits 2 "7z data.*'7z x -so'" bloomctl add -F f < <(printf '7z\274\257\047\034\0\4')
}

test_takes_text_that_only_starts_like_a_format() {
	is 'BZh9 hello|' new 'BZh9 hello\n'
	is 'PK|(|' new 'PK\n(\n'
	is 'B|' new B
	is '7z|' new '7z'
}

test_reads_utf16_and_utf32() {
	local encoding

	begin
	{ printf '%s\n' a café 上海 😀; seq 70000; } >plain
	for encoding in UTF-16LE UTF-16BE UTF-32LE UTF-32BE; do
		{ printf '\357\273\277'; cat plain; } | iconv -f UTF-8 -t $encoding >wide
		same_as_plain wide
	done
	gzip <wide >packed
	same_as_plain packed

	is $'a\r|' new '\377\376a\0\r\0\n\0'
	holds a
	exits 2 'line 2: the UTF-16LE data is cut short' new '\377\376a\0\n\0b'
	exits 2 'line 2: the UTF-16LE data is damaged' new '\377\376a\0\n\0\0\334b\0'
	holds a
	exits 2 'UTF-16 with no byte-order mark.*iconv' new 'a\0\r\0\n\0'
	for encoding in UTF-16LE UTF-16BE; do
		exits 2 'UTF-16 with no byte-order mark' \
			bloomctl add -F f < <(printf '%s\n' привет 北京 | iconv -f UTF-8 -t $encoding)
	done
}

test_skips_marks_line_ends_and_empty_lines() {
	local options mark='\357\273\277'

	for options in '' --lower -k1 --csv '-d: -k1'; do
		# shellcheck disable=SC2086
		new "${mark}a\r\n\r\n\nb\n${mark}c\r\n${mark}\nd\r" $options >got
		holds a b c d
		is $'a\r|b|\357\273\277c\r|d\r|' cat got
	done
}

test_notes_bytes_that_are_no_text() {
	exits 0 '^bloomctl: line 2 has a carriage return inside it[^:]*$' new 'x\na\rb\nc\rd\n'
	holds x $'a\rb' $'c\rd'
	exits 0 'line 100001 has a carriage return' bloomctl add -F f < <(seq 100000; echo $'a\rb')
	exits 0 '^$' bloomctl add -F f < <(seq 100000 | sed 's/$/\r/')
	exits 2 'carriage returns but no line feed' new 'a\rb\rc\r'
	exits 0 'line 1 has a NUL byte.*-z' new './one\0./two\0'
}

test_takes_bytes_as_they_are_with_z() {
	begin
	printf '\037\213\0\357\273\277a\r\0b\nc\0' >list
	bloomctl claim -F f -z -i list | cmp - list
	holds $'\037\213' $'\357\273\277a\r' $'b\nc'
}

test_holds_no_line_back() {
	local encode line

	for encode in 'lambda b: b' \
		'lambda b, z=zlib.compressobj(wbits=31): z.compress(b) + z.flush(zlib.Z_SYNC_FLUSH)' \
		bz2.compress lzma.compress 'lambda b: b.decode().encode("utf-16")' \
		'lambda b: subprocess.check_output("zstd", input=b)'; do
		begin
		coproc { python3 -uc "
import bz2, lzma, subprocess, sys, zlib
encode = $encode
for line in sys.stdin.buffer:
    sys.stdout.buffer.write(encode(line))" | bloomctl claim -F f 2>/dev/null || :; }
		for line in B 2; do
			echo $line >&"${COPROC[1]}"
			read -rt 20 <&"${COPROC[0]}"
			is $line echo "${REPLY#$'\357\273\277'}"
		done
		eval "exec ${COPROC[1]}>&-"
		wait
	done
}

test_reads_a_byte_at_a_time() {
	local packer

	begin
	for packer in "${packers[@]}" 'iconv -f UTF-8 -t UTF-16' 'iconv -f UTF-8 -t UTF-32'; do
		is 'a 😀' bloomctl check -F f -v < <(printf 'a\n😀' | $packer | trickle)
	done
	is 'id "a ""b"' bloomctl claim -F f --csv -k id \
		< <(printf '\357\273\277id\n"a\n""b"\n' | trickle)
	holds $'a\n"b'
}

test_reads_files_in_order() {
	begin
	printf 'a\nb' >one
	printf 'c\na\nd' | gzip >two
	: >empty
	is 'a b c d e' bloomctl claim -F f -i one empty two - <<<e
	exits 2 '^bloomctl: missing: cannot open: No such file' \
		bloomctl add -F f -i <(echo f) missing <(echo g)
	holds a b c d e f
	exits 2 'Is a directory' bloomctl add -F f -i .
	echo 'x y' >three
	exits 2 '2 lines had no key.*line 1 of one,' bloomctl add -F f -k2 -i three one
}

test_picks_fields() {
	is '198.51.100.7 ; note|' new '198.51.100.7 ; note\n198.51.100.7\n' -k1
	holds 198.51.100.7
	is $' a\t b|c d|' new ' a\t b\nx b y\nc d\n' -k2
	holds b d
	is 'a::b|' new 'a::b\nx:y:b:z\n' -d: -k3
	is $'a b\tc|' new 'a b\tc\na b\td\n' -d '\t' -k1
	holds 'a b'
	is 'ab,c|a,bc|' new 'ab,c\na,bc\nab,c,d\n' -d, -k1,2
	holds $'ab\tc' $'a\tbc'
	is $'a\tb,c|a,b\tc|a\\tb,c|' new 'a\tb,c\na,b\tc\na\\tb,c\n' -d, -k1,2
	is $'a\tb|a,b|a\\tb|\\,a\tb|' new 'a\tb\na,b\n"a\tb"\na\\tb\n\\,a\tb\n' --csv
	is 'a b c|' new 'a b c\n' -k3,1,1
	holds $'c\ta\ta'
	is 'x c' bloomctl claim -F f -k2 'x c' 'y c'
}

# Lines are found and copied 64 bytes at a time.
test_prints_lines_of_every_length() {
	local options

	begin
	awk 'BEGIN { for (i = 0; i < 6000; i++) printf "%0" i % 199 + 1 "d\n", i }' >list
	sed -n '1~3p' list >some
	sed '1~3d' list >others
	bloomctl add -F f <some
	for options in '' -k1 --csv; do
		bloomctl check -F f $options <list | cmp - some
		bloomctl check -F f $options -v <list | cmp - others
	done
	tr '\n' '\0' <list | bloomctl check -F f -z | tr '\0' '\n' | cmp - some
}

test_lowers_ascii_letters_only() {
	is 'ÉAz@[|éaz@[|' new 'ÉAz@[\nÉaZ@[\néaz@[\n' --lower
	holds 'Éaz@[' 'éaz@['
	is 'ÉAZ@[' bloomctl check -F f --lower 'ÉAZ@['
}

test_drops_no_keyless_line_in_silence() {
	local said='3 lines had no key, and were (passed on|left out); the first is line 3, which has too few'

	begin
	printf 'a,1\n\nb\nc,1\nb\nd,\ne,2\n' >list
	exits 2 "$said" eval 'bloomctl claim -F f -d, -k2 <list >got'
	is 'a,1 b b d, e,2' cat got
	holds 1 2
	exits 2 "$said" eval 'bloomctl check -F f -d, -k2 <list >got'
	is 'a,1 c,1 e,2' cat got
	exits 2 "$said" eval 'bloomctl check -F f -d, -k2 --answers <list >got'
	is '1 0 0 1 0 0 1' cat got
	exits 2 "$said" bloomctl delete -F f -d, -k2 <list
	exits 1 '^$' bloomctl check -F f 1 2
	exits 2 "$said" bloomctl add -F f -d, -k2 <list
	holds 1 2
	exits 2 '1 line had no key.*line 100001,' bloomctl add -F f -k2 < <(seq -f 'a %g' 100000; echo a)
}

test_reads_csv() {
	is 'id,mail|1,a@x|"3|4","b,""c"""|5" disk,d|' \
		new 'id,mail\n1,a@x\n2,"a@x"\n"3\n4","b,""c"""\nid,mail\n5" disk,d\n' --csv -k mail
	holds a@x 'b,"c"' d
	is 'mail,id d,7' bloomctl check -F f --csv -k mail < <(printf '\n\nmail,id\nd,7\ne,8\n')
	is '1 0' bloomctl check -F f --csv -k mail --answers < <(printf 'mail\nd\ne\n')
	is '"a|b";x|1;2|' new '\357\273\277"a\nb";x\n1;2\n1;"2"\n' --csv -d ';' -k $'x,a\nb'
	holds $'2\t1'
	is 'Id,MAIL |1,a|' new 'Id,MAIL \n1,a\n2,a\n' --csv -k mail
	is 'A,a|1,x|' new 'A,a\n1,x\n2,x\n' --csv -k a
	is '1,a|' new '1,a\n2,a\n' --csv -k2
	is '"a",b|a,c|' new '"a",b\na,"b"\na,c\n' --csv

	begin
	printf 'id,mail\n1,a\n' | tee one >same
	printf 'mail,id\na,2\nb,3\n' >other
	exits 0 '^bloomctl: other has another header than one[^:]*$' \
		eval 'bloomctl claim -F f --csv -k mail -i one same other >got'
	is 'id,mail 1,a b,3' cat got
}

test_explains_bad_csv() {
	exits 2 "no column 'mail' in the header 'id;mail'.*-d ';'" new 'id;mail\n1;a\n' --csv -k mail
	exits 2 'a space after a separator' new 'id, mail\n' --csv -k mail
	exits 2 "columns 1 and 3 are both called 'a'" new 'a,b,a\n' --csv -k a
	exits 2 'line 4, which has a quote out of place' new 'a\n"b\nc"\n"d"e\n' --csv -k1
	exits 2 'line 2: it has a quote that is never closed' new 'a\n"b\nc\n' --csv -k1
	holds a
	exits 2 'line 2: .*limit.*never closed' bloomctl add -F f --csv < <(printf 'a\n"'; yes || :)
}

test_reads_json() {
	local pair

	for pair in '"a"|a' '"\u00e9\n\"\ud83d\ude00"|'$'é\n"😀' '"\\ud800"|\ud800' '-1.50e3|-1.50e3' \
		' true |true' '[1, {"id":2}]|[1, {"id":2}]' '{"id":{}}|{"id":{}}' '1,"id":2|2'; do
		begin
		bloomctl add -F f --json id <<<"{\"x\":{\"id\":0},\"i\":[\"id\"],\"id\" :${pair%|*},\"idx\":0}"
		holds "${pair#*|}"
	done
	begin
	printf '{"id":%s}\n' 9007199254740992 9007199254740993 1{0,1}e999 1234567890123456789012{3,4} >list
	bloomctl claim -F f --json id -i list | cmp - list
	new '{"b":0,"a":{"c":{"b":0},"b":1}}\n{"a.b":2}\n{"a":{"b":3},"a.b":0}\r\n{"\\u0061":{"b":"X"}}' \
		--json a.b --lower >/dev/null
	holds 1 2 3 x
}

test_explains_json_without_the_key() {
	local pair

	for pair in '{"x":1}|no such member' '{"id":[{"a":1}]}|no such member' '{"id":{"a":null}}|null' \
		'{"id":{"a":""}}|empty string' '{"id":{"a":"\ud800"}}|surrogate' '[1]|not a JSON object' \
		'{"id":{"a":1}|not one whole' '{"id":{"a":1},"b":"cut|not one whole' \
		'{"id":{"a":1}} tru|not one whole' '{"id":{"a":1}}{"id":{"a":2}}|not one whole'; do
		begin
		printf '%s\n' "${pair%|*}" '{"id":{"a":"next"}}' >list
		exits 2 "line 1, which .*${pair#*|}" eval 'bloomctl claim -F f --json id.a <list >got'
		cmp list got
		holds next
	done
}

test_limits_the_item_and_not_the_line() {
	begin
	head -c 1048576 /dev/zero | tr '\0' x >big
	printf 'a\n\n%s\r\n%sx\nc\n' "$(<big)" "$(<big)" >list
	exits 2 'line 4: its item is longer than the limit' bloomctl add -F f <list
	is 2 bloomctl check -F f -c < <(sed 4d list)
	exits 2 'line 1: .*longer than the limit' bloomctl add -F f < <(tr '\0' x </dev/zero || :)
	begin
	echo "b $(<big)$(<big)" >list
	bloomctl claim -F f -k1 -i list | cmp - list
	exits 2 'line 1: its item is longer than the limit' bloomctl add -F f -k2 <list
	holds b
}

test_skips_a_line_of_byte_order_marks_however_long() {
	begin
	{ echo a && printf '\xef\xbb\xbf%.0s' {1..400000} && printf '\nb\n'; } >list
	bloomctl add -F f <list
	holds a b
	is '1 0 1' bloomctl check -F f --answers <list
}

test_refuses_options_that_do_not_fit() {
	local pair

	begin
	for pair in '-k0|no field 0' '-k1,,2|empty entry' '-k mail|only --csv' '-d,|needs -k' \
		'-k1 -d ab|one byte' '--json a --csv|does not go with' '--answers -c|does not go with'; do
		# shellcheck disable=SC2086
		exits 2 "${pair#*|}" bloomctl check -F f ${pair%|*}
	done
}

test_hints_on_a_terminal_only() {
	need bsdutils:script
	begin
	: >list.txt
	script -qec 'bloomctl add -F f list.txt' /dev/null | grep -q "'list.txt' is taken as an item.*-i"
	is '' script -qec 'bloomctl add -F f other' /dev/null
	exits 0 '^$' bloomctl add -F f list.txt
	holds list.txt other
}

# Python's own csv and json modules write the lists, which take many chunks.
test_agrees_with_a_set() {
	local kind

	begin
	python3 - <<'END'
import csv, io, json, random

random.seed(1)
def row(fields):
    text = io.StringIO()
    quoting = random.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
    csv.writer(text, quoting=quoting).writerow(fields)
    return text.getvalue()
def word():
    return "".join(random.choices('ab,"\n\t\\é😀 ', k=random.randint(1, 3)))
def record(name, header, make):
    seen = set()
    with open(name, "w", newline="") as whole, open(name + ".new", "w", newline="") as new:
        whole.write(header)
        new.write(header)
        for i in range(60000):
            key = word(), word()
            line = make(i, *key)
            whole.write(line)
            if key not in seen:
                new.write(line)
            seen.add(key)
record("csv", "a,n,b\r\n", lambda i, a, b: row([a, i, b]))
record("json", "", lambda i, a, b: json.dumps({"n": [i], "k": {"v": a + "|" + b}},
                                              ensure_ascii=i % 2) + "\n")
END
	for kind in p=1e-9 kind=fingerprint; do
		begin $kind
		bloomctl claim -F f --csv -k b,a <csv | cmp - csv.new
		bloomctl claim -F f --json k.v < <(cat json) | cmp - json.new
	done
}

test_needs_no_more_memory_for_more_input() {
	begin
	head -n600000 <(yes "{\"id\":1,\"pad\":\"$(printf %0100d 0)\"}" || :) | gzip -1 >list
	is 600000 eval '(ulimit -v 24000; bloomctl check -F f --json id -vc <list)'
}
