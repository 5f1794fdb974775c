# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Lists as people have them: packed, encoded, and with the item in a field.

packers=(gzip bzip2 xz zstd lz4 lzip)

begin() {
	need gzip:gzip bzip2:bzip2 xz-utils:xz zstd:zstd lz4:lz4 lzip:lzip zip:zip python3:python3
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
	is $# bloomctl check -F f -zc < <(printf '%s\0' "$@")
	is "$#" eval "bloomctl stats -F f --json | grep -oP '\"items\":\K\d+'"
}

# same_as_plain FILE: from a file, a redirection and a pipe, it gives the lines of the file "plain".
same_as_plain() {
	begin
	bloomctl check -F f -v -i "$1" | cmp - plain
	bloomctl check -F f -v <"$1" | cmp - plain
	dd status=none bs=1000 <"$1" | bloomctl claim -F f | cmp - plain
	# For output that is a file, the input is gathered into larger chunks.
	begin
	bloomctl claim -F f -i "$1" >claimed
	cmp claimed plain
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
	xz --format=lzma <plain >packed
	same_as_plain packed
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
	{ seq 2000 | gzip; head -c 99999 /dev/zero; seq 2001 4000 | xz; head -c 8 /dev/zero; } >both
	same_as_plain both
	begin
	exits 2 'the gzip data is followed by something else' bloomctl add -F f < <(seq 2 | gzip; echo 3)
	holds 1 2
	for packer in "${packers[@]}" 'xz --format=lzma'; do
		exits 2 'something else|damaged' bloomctl add -F f < <(seq 2 | $packer; seq 3 99)
	done
	exits 2 'undecodable|frameType' bloomctl add -F f < <(seq 2 | lz4; seq 3 99)
}

test_unpacks_alike_in_any_environment() {
	local packer setting

	begin
	for packer in xz bzip2 zstd lz4; do
		{ echo 1 | $packer; echo 2 | $packer; } >list.$packer
	done
	# This is "1" and "2" as compress(1) packs them.
	printf '\037\235\220\061\024\310\120\000' >list.Z
	for setting in XZ_OPT=-v XZ_OPT=--single-stream XZ_DEFAULTS=--memlimit=1 BZIP2=-v BZIP=-z \
		GZIP=-9 ZSTD_CLEVEL=x LZ4_CLEVEL=x; do
		is '1 2 1 2 1 2 1 2 1 2' env $setting bloomctl check -F f -v -i list.*
	done
	echo 3 >>list.bzip2
	exits 2 'trailing garbage' env BZIP2=-q bloomctl check -F f -i list.bzip2
}

test_names_a_program_that_is_missing() {
	local tool

	begin
	tool=$(type -P bloomctl)
	seq 9 | xz >list
	exits 2 'list: line 1: cannot run xz to unpack it: it is not installed' \
		env PATH=/nowhere "$tool" add -F f -i list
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
		[[ $said == "bloomctl: part: line $line: the "*" data is "*"cut short"* ]] || fail "$said"
		seq $((line - 1)) | cmp - got
		cmp got <(bloomctl check -F f <plain || :)

		seq 20 | $packer >whole
		for size in $(seq 10 7 $(($(wc -c <whole) - 1))) $(($(wc -c <whole) - 1)); do
			exits 2 'cut short' bloomctl check -F f < <(head -c "$size" whole)
		done
		printf '\125' | dd status=none of=whole bs=1 seek=$((size - 2)) conv=notrunc
		exits 2 "whole: line [0-9]+: the \w+ data is damaged" bloomctl check -F f -i whole
	done
}

test_reads_every_file_of_every_archive() {
	local archive

	begin
	mkdir -p __MACOSX folder
	seq 25000 | head -c -1 >folder/café
	seq 25001 50000 | xz >second
	seq 50000 >plain
	echo other | tee __MACOSX/._café folder/._café >folder/.DS_Store
	python3 -m zipfile -c two.zip folder __MACOSX second
	tar -czf one.tgz folder
	zip -qr one.zip folder
	echo 'a comment' | zip -qz one.zip
	zip -q - second | cat >other.zip
	tar -cf other.tar second
	tar -cf nested.tar one.zip other.tar
	tar -cf empty.tar -T /dev/null --add-file __MACOSX
	cat one.zip other.zip >zips
	cat one.tgz <(gzip <empty.tar) <(gzip <other.tar) >tars
	cat one.zip other.tar >mixed
	zip -q0 -s 64k split.zip plain
	cat split.z0* split.zip >joined
	for archive in two.zip nested.tar zips tars mixed joined; do
		same_as_plain $archive
	done
	exits 2 'line [0-9]+: cannot read the zip' bloomctl check -F f -i split.z01
	exits 2 'tar data is followed by something else' bloomctl check -F f < <(cat other.tar plain || :)
	exits 2 'line 1 of folder/café in two.zip' bloomctl check -F f -k2 -i two.zip
	exits 2 'zip data is cut short' bloomctl check -F f < <(head -c -3 one.zip)
	exits 2 'cannot read the zip archive' bloomctl add -F f < <(head -c 5000 one.zip)
	exits 2 'gzip data is cut short' bloomctl add -F f < <(head -c -4 one.tgz)
	exits 2 "7z data.*'7z x -so'" bloomctl add -F f < <(printf '7z\274\257\047\034\0\4')
}

test_leaves_out_the_links_of_an_archive() {
	local archive files=(link short twin big ../link last)

	begin
	mkdir in
	ln -s short in/link
	ln -s in/big link
	ln -s nowhere in/last
	printf 'no end' >in/short
	# This file has just what the first link has.
	printf short >in/twin
	seq 200000 >in/big
	{ printf 'no end\nshort\n' && cat in/big; } >plain
	(
		cd in || exit
		zip -qy ../links.zip "${files[@]}"
		zip -qy -fz ../wide.zip "${files[@]}"
		zip -qy ../first.zip link short
		zip -qy ../second.zip twin big last
		tar -Pcf ../links.tar "${files[@]}"
	)
	# Into a pipe, a file's size is written only after its data.
	python3 -c '
import sys, zipfile
with zipfile.ZipFile("links.zip") as old, zipfile.ZipFile(sys.stdout.buffer, "w") as new:
    for member in old.infolist():
        new.writestr(member, old.read(member), zipfile.ZIP_DEFLATED)' | cat >streamed.zip
	cat first.zip second.zip >joined
	tar -czf nested.tgz first.zip second.zip
	xz -1 <joined >joined.xz
	for archive in links.zip streamed.zip wide.zip joined nested.tgz joined.xz links.tar; do
		same_as_plain $archive
	done
	exits 2 'link: line 1: cannot keep the rest of it in /nowhere: No such' \
		env TMPDIR=/nowhere bloomctl add -F f < <(cat links.zip || :)
	exits 0 '^$' env TMPDIR=/nowhere bloomctl add -F f -i links.zip
}

test_refuses_what_is_not_text() {
	begin
	exits 2 'this is not text' new 'PAR1\025\004\025\340\001\n\0\0\0\220\001L\025\n\025\0\022'
	exits 2 'this is not text' bloomctl add -F f --encoding latin1 -i "$(type -P bloomctl)"
	tar -cf list.tar -C "$(dirname "$(type -P bloomctl)")" bloomctl
	exits 2 '^bloomctl: bloomctl in list.tar: line 1: this is not text' bloomctl add -F f -i list.tar
	is $'caf\351|' new 'caf\351\n'
}

test_refuses_packed_data_that_follows_text() {
	local packer more lines

	begin
	seq 500000 550000 >rest
	for packer in "${packers[@]}"; do $packer <rest >"more.$packer"; done
	xz --format=lzma <rest >more.LZMA
	zip -q more.zip rest
	tar -cf more.tar rest
	{ printf '\377\376'; iconv -t UTF-16LE rest; } >more.UTF-16LE
	for lines in 3 100000; do
		seq $lines >plain
		for more in more.*; do
			begin
			cat plain "$more" >list
			more=${more#*.}
			exits 2 "^[^:]*: list: line $((lines + 1)): the text is followed by ${more/lz4/LZ4} data.*-i$" \
				eval 'bloomctl claim -F f -i list >got'
			cmp got plain
		done
	done
	exits 2 'line 100001: .*gzip data' bloomctl add -F f < <(cat plain more.gzip || :)
	exits 2 'line 100001: .*gzip data' bloomctl check -F f -k1 < <(cat plain more.gzip | xz)
	cat plain more.gzip >list
	exits 2 'line 100001: .*gzip data' bloomctl check -F f --encoding latin1 -i list
	begin
	{ printf 'a\nno end'; cat more.gzip; } >list
	exits 2 'line 2: .*gzip data' bloomctl add -F f -i list
	holds a
}

test_refuses_what_stops_being_text() {
	begin
	seq 100000 >plain
	{ cat plain; printf 'PAR1\0\340\001\nb\n'; } >list
	exits 2 'line 100001: this is not text' eval 'bloomctl claim -F f <list >got'
	cmp got plain
	# These are a log with a hole after a power cut, and Russian in windows-1251.
	{ cat plain; printf 'sshd[12]\0\0\0 up\n\357\356\377\342\353\377\376\362\n'; } >list
	is 2 bloomctl check -F f -vc <list 2>/dev/null
}

test_converts_an_encoding() {
	is 'Émile €|' new '\311mile \200\n' --encoding windows-1252
	holds 'Émile €'
	is 'é|' new '\357\273\277é\n' --encoding latin1
	is 'é|' new '\377\376\351\0\n\0' --encoding latin1
	is 'é|' new '\351\0\n\0' --encoding UTF-16LE
	is 'a' bloomctl claim -F f --encoding cp1258 < <(printf a | gzip)
	exits 2 'line 2: the ascii data is damaged' new 'a\n\351\n' --encoding ascii
	exits 2 "'nonesuch' is not known" new 'a\n' --encoding nonesuch
}

test_folds_case_forms_and_spaces() {
	is 'Ann Lee |Émile|Straße|ﬁn|' \
		new 'Ann Lee \n\tann lee\nÉmile\ne\314\201MILE\302\240\nStraße\nSTRASSE\n \nﬁn\nFI\302\255N\n' --fold
	holds 'ann lee' émile strasse fin
	is 'A , """b"""|' new 'A , """b"""\na,"""B""\t"\n' --csv --fold
	holds $'a\t"b"'
	is 'ÉMILE' bloomctl check -F f -v --fold 'ÉMILE'
	exits 2 'line 1, which is not UTF-8.*--encoding' new '\351\n' --fold
	exits 2 'too many accents' new "a$(printf '\314\201\314\226%.0s' {1..129})\n" --fold
	exits 2 'line 1, which has only white space' new '{"a":" "}\n' --json a --fold
}

test_notes_keys_that_look_like_slips() {
	exits 0 '^bloomctl: the key of line 3 has a space at an end[^:]*--fold[^:]*$' \
		new 'a,b\nx,y \nx ,y\n z,y\n' --csv -k a
	exits 0 'line 1 has a space' new '{"a":"x\302\240"}\n' --json a
	exits 0 '^bloomctl: the key of line 2 is not UTF-8[^:]*--encoding[^:]*$' \
		new '{"a":1,"b":"\351"}\n{"a":"\351\\n"}\n{"a":"\350\\n."}\n' --json a
	exits 0 '^$' new 'x \n\351\n'
	exits 0 '^$' new 'x ,y\n' --csv -k1 --fold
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
	exits 2 'UTF-16 with no byte-order mark.*--encoding UTF-16LE' new 'a\0\r\0\n\0'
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
		gzip.compress 'lambda b: b.decode().encode("utf-16")'; do
		begin
		coproc { python3 -uc "
import gzip, sys, zlib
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

test_does_not_read_its_own_output_for_ever() {
	begin
	seq 200000 | tee plain >list
	exits 0 '^$' eval '(ulimit -f 20000; bloomctl check -F f -v -i list >>list)'
	cat plain plain | cmp - list
}

test_leaves_a_line_that_is_still_being_written() {
	local left='^bloomctl: line 2 of log has no end.*left for the next run$'

	begin
	exec 3>log
	printf 'id6 paid 5 EUR\nid7 paid 1' >&3
	exits 0 "$left" eval 'bloomctl claim -F f -k 1 -i log >got'
	exits 1 'line 2 has no end' bloomctl claim -F f -k 1 <log
	holds id6
	printf '000 EUR\nid8' >&3
	bloomctl claim -F f -k 1 -i log >>got 2>/dev/null
	is 'id6 paid 5 EUR id7 paid 1000 EUR' cat got
	exec 3>&-
	exits 0 '^$' eval 'bloomctl claim -F f -k 1 -i log >got'
	is id8 cat got
}

test_leaves_an_unfinished_record_of_any_kind() {
	begin
	exec 3>csv 4>wide 5>packed 6>nuls 7>doomed
	printf 'id,note\n1,"two\n' >&3
	printf '\377\376a\0\n\0b\0' >&4
	printf 'c\nd' | xz >&5
	printf 'e\0f' >&6
	exits 1 'line 2 of csv has no end' bloomctl claim -F f --csv -k id -i csv
	exits 0 'line 2 of wide has no end.*line 2 of packed has no end' bloomctl claim -F f -i wide packed
	exits 0 'item 2 of nuls has no end' bloomctl claim -F f -z -i nuls
	printf 'e\nc' >&7
	exits 0 'line 2 of doomed has no end' bloomctl delete -F f -i doomed
	holds a c
}

test_leaves_an_open_file_at_the_start_of_an_unfinished_line() {
	begin
	exec 3>log
	exec 4<log
	printf 'a\nhal' >&3
	is a bloomctl claim -F f <&4 2>/dev/null
	printf 'f\n' >&3
	is half bloomctl claim -F f <&4
}

test_takes_an_unfinished_line_that_nothing_can_follow() {
	begin
	printf a >member
	exec 3>archive 4>streams
	tar -c member >&3
	{ printf b | gzip; echo c | xz; } >&4
	is 'a b c' bloomctl claim -F f -i archive streams
	printf d >handed
	is d bloomctl claim -F f <>handed
}

test_adds_and_checks_an_unfinished_line_with_a_note() {
	local taken='^bloomctl: line 2 of log has no end.*taken as it is$'

	begin
	exec 3>log
	printf 'a\nb' >&3
	exits 0 "$taken" bloomctl add -F f -i log
	exits 0 "$taken" eval 'bloomctl check -F f --answers -i log >got'
	is '1 1' cat got
}

test_goes_by_the_last_change_where_it_gets_no_lease() {
	local refused=(strace -fo /dev/null -P "$(pwd -P)/log" -e inject=fcntl:error=EACCES)

	need strace:strace
	begin
	printf 'a\nb' >log
	is a "${refused[@]}" bloomctl claim -F f -i log 2>said
	grep -q 'line 2 of log has no end' said
	touch -d '2 minutes ago' log
	is b "${refused[@]}" bloomctl claim -F f -i log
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
	exits 0 '^bloomctl: other has another header than the one printed[^:]*$' \
		eval 'bloomctl claim -F f --csv -k mail -i one same other >got'
	is 'id,mail 1,a b,3' cat got
}

test_reads_csv_with_a_space_after_each_separator() {
	local key rows='1, "Lee, Ann", a@x\n2, "Lee, Ann", b@x\n3,  "two\nlines",   a@x\n'

	for key in email ' email'; do
		is 'id, name, email|1, "Lee, Ann", a@x|2, "Lee, Ann", b@x|' \
			new "id, name, email\n$rows" --csv -k "$key"
		holds a@x b@x
	done
	is '1, "Lee, Ann", a@x|2, "Lee, Ann", b@x|' new "$rows" --csv -k 3
	holds a@x b@x
	is '1, "Lee, Ann", b@x' bloomctl check -F f --csv -k 3 '1, "Lee, Ann", b@x'
	is '"id"; "mail"|1; "a"|' new '"id"; "mail"\n1; "a"\n2; a\n' --csv -k mail
	is 'id, mail|1, a|mail,id|b,3|' new 'id, mail\n1, a\nmail,id\na,2\nb,3\n' --csv -k mail
	is 'a, b, |' new 'a, b, \na,b,\n' --csv
	exits 2 'line 2, which has an empty field' new 'id, mail\n1, \n' --csv -k mail
}

test_keeps_spaces_in_csv_that_is_not_padded() {
	is 'id,x, mail|1,, a|2,,a|' new 'id,x, mail\n1,, a\n2,,a\n' --csv -k mail 2>/dev/null
	holds ' a' a
	is 'id,name,mail|1, "Lee, Ann",a|2, "Lee, Ann",b|' \
		new 'id,name,mail\n1, "Lee, Ann",a\n2, "Lee, Ann",b\n' --csv -k mail
	is '1  "a b"|' new '1  "a b"\n2 x "a b"\n' --csv -d ' ' -k 3
}

test_finds_the_header_and_its_separator() {
	local top delimiter

	for top in '' 'Report,\n' '# note "\n' '"Report\n\n,\n' '"Two\nlines";\r\n' "$(seq 19)\n"; do
		for delimiter in ',' ';' $'\t' '|'; do
			is "id${delimiter}Mail|1${delimiter}a|" \
				new "${top}id${delimiter}Mail\n1${delimiter}a\n2${delimiter}\"a\"\n" --csv -k mail
			holds a
		done
	done
	is 'id:mail|1:a|' new '\357\273\277sep=:\r\nid:mail\n1:a\n2:a\n' --csv -k mail
	is '1;a,b|' new 'sep=;\n1;a,b\n' --csv -k 2
	holds a,b
	exits 2 'line 5, which has too few' new 'Title\n\nid,mail\n1,a\n2\n' --csv -k mail
}

test_skips_a_title_that_has_the_name() {
	local top table='id,name,email\n1,Ann,a@x\n2,Ann,b@x\n'

	for top in 'Sorted by,email,\n' 'Sorted by,email\n' 'Email\n\n' 'Sorted by;email\n' \
		'Email,,\r\nSorted by,email,\r\n,,\r\n' 'Report\nSorted by,email\nPage 1\n' \
		'Sorted by,email,\nMade on,2024-01-31,\n'; do
		exits 0 '^$' eval "new '$top$table' --csv -k email >got"
		is 'id,name,email|1,Ann,a@x|2,Ann,b@x|' cat got
		holds a@x b@x
	done
	begin
	printf 'Sorted by,email,\nid,name,email\n1,Ann,a@x\n2,Ann,b@x\n' | trickle |
		bloomctl add -F f --csv -k email
	holds a@x b@x
	is '@time,x,email|1,,a|' new 'Sorted by,email,\n@time,x,email\n1,,a\n' --csv -k email
	exits 2 'line 5, which has too few' new "Sorted by,email,\n${table}3\n" --csv -k email
}

test_drops_no_row_for_a_wider_header_below_it() {
	is 'id,email|1,a@x|no,name,email|2,Ann,b@x|3,Ann,c@x|' \
		new 'id,email\n1,a@x\nno,name,email\n2,Ann,b@x\n3,Ann,c@x\n' --csv -k email
	holds a@x b@x c@x
}

test_takes_no_row_that_has_the_name_for_the_header() {
	local table

	for table in ',email,by\n0,a,email\n' 'name,email,by\nAnn,a,x|email|y|z\n'; do
		exits 0 '^$' new "$table" --csv -k email
		holds a
	done
	exits 0 "'id,email,' is taken as the header" new 'id,email,\n1,a,email\n' --csv -k email
	holds a
	exits 0 "^bloomctl: standard input: 'Sorted by,email' is taken as the header[^:]*title[^:]*$" \
		new 'Sorted by,email\nemail,name\na@x,Ann\n' --csv -k email
}

test_notes_a_later_header_that_lacks_a_column() {
	exits 0 "a row has the key's names too" \
		new "id,name,email,age\n$(seq -f '1,Ann,%g,30' 30)\nid,email,age\n2,b,30\n" --csv -k email
}

test_reads_a_header_of_any_length() {
	new "$(seq -s, -f c%g 20000),mail\n$(seq -s, 20000),a\n" --csv -k mail >/dev/null
	holds a
}

test_holds_no_row_back() {
	begin
	coproc bloomctl claim -F f --csv -k mail
	printf 'id,mail,\n1,a,\n' >&"${COPROC[1]}"
	is 'id,mail, 1,a,' timeout 20 head -n2 <&"${COPROC[0]}"
}

test_follows_a_later_header() {
	is 'id,mail|1,a@x|mail,id|b@x,7|c@x,7|' \
		new 'id,mail\n1,a@x\nmail,id\nb@x,7\nc@x,7\nmail,id\n' --csv -k mail
	is 'id,mail|1,a|"MAIL";ID|b;2|' new 'id,mail\n1,a\n"ID","Mail"\n"MAIL";ID\nb;2\na;3\n' --csv -k mail
	holds a b
	is 'id,mail|mail,a|id,id|' new 'id,mail\nmail,a\nid,id\n' --csv -k mail 2>/dev/null
	is 'word|Word|' new 'word\nWord\n' --csv -k word
}

test_skips_blank_rows() {
	is 'id,mail|1,a|' new ',\nid,mail\n,\n   \n"", \r\n1,a\n,,,\n' --csv -k mail
	is 'a,b|' new ' , \na,b\n' --csv -k 1
	is $'a\tb|' new '\t\na\tb\n' -d '\t' -k 2
	is '{"a":1}|' new ' \t\n{"a":1}\n' --json a
	is '0 1' bloomctl check -F f --csv -k1 --answers <<<$',\n1'
	is '",",|' new '",",\n' --csv -k1
}

test_explains_bad_csv() {
	exits 2 "no column 'mail' in the header 'id;post'" new 'Title\nid;post\n1;a\n' --csv -k mail
	exits 2 "no column 'mail' .*without -d" new 'id;mail\n1;a\n' --csv -d, -k mail
	exits 2 "first 20 records" new "$(seq 20)\nmail\n" --csv -k mail
	exits 2 "line 2: it has more semicolons than commas.*-d ';'" \
		new '\n1;ann;1,50\n2;bob;7,50\n' --csv -k 2
	exits 2 'more tabs than commas' new 'a\tb\n' --csv -k 1
	is '"a;b;c",d|' new '"a;b;c",d\n' --csv -k 1
	exits 2 'line 1, which has a quote that runs on' new '1,"Acme\n2,Bolt\n3,"Cog"\n' --csv -k 1
	holds 2 3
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
	is '{"id":1,"x":NaN}|{"id":-Infinity}|' \
		new '{"id":1,"x":NaN}\n{"id":1,"x":[Infinity]}\n{"id":-Infinity}\n' --json id
}

test_explains_json_without_the_key() {
	local pair

	for pair in '{"x":1}|no such member' '{"id":[{"a":1}]}|no such member' '{"id":{"a":null}}|null' \
		'{"id":{"a":""}}|empty string' '{"id":{"a":"\ud800"}}|surrogate' '[1]|not a JSON object' \
		'{"id":{"a":1},"id":{"c":2}}|no such member' '{"id":{"a":NaN}}|NaN' \
		'{"id":{"a":1},"b":[tru]}|not one whole' '{"id":{"a":1},"b":{"c" 1}}|not one whole' \
		'{"id":{"a":1}|not one whole' '{"id":{"a":1},"b":"cut|not one whole' \
		'{"id":{"a":1}} tru|not one whole' '{"id":{"a":1}}{"id":{"a":2}}|not one whole'; do
		begin
		printf '%s\n' "${pair%|*}" '{"id":{"a":"next"}}' >list
		exits 2 "line 1, which .*${pair#*|}" eval 'bloomctl claim -F f --json id.a <list >got'
		cmp list got
		holds next
	done
}

# The first line has a comma just where the second is cut off.
test_a_json_line_is_not_continued_by_an_earlier_one() {
	begin
	printf '{"x\xff":123456789,"id":"a"}\n{"x\xff":[{"id":1}\n' >list
	exits 2 'line 2 of list, which is not one whole' bloomctl add -F f --json id -i list
	holds a
}

test_takes_long_items_as_their_digests() {
	begin
	head -c 1250000 /dev/zero | tr '\0' x >big
	printf 'a\n%s\r\nc\n' "$(<big)" >list
	cat list list | bloomctl claim -F f | cmp - list
	holds a c "sha256:$(sha256sum <big | cut -c-64)"
	printf '{"text":"%s"}\n' "$(<big)" "$(<big)y" >list
	sed 1d list >second
	bloomctl claim -F f --json text <list | cmp - second
}

test_limits_a_line() {
	begin
	head -c $((64 << 20)) /dev/zero | tr '\0' x >big
	is 3 bloomctl check -F f -vc < <(echo a; cat big; printf '\r\nb\n')
	exits 2 'line 2: .*limit of 64 MiB' bloomctl add -F f < <(echo a; cat big; printf 'x\nb\n' || :)
	holds a
	exits 2 'line 1: .*longer than the limit' bloomctl add -F f < <(tr '\0' x </dev/zero || :)
}

test_fails_in_good_order_for_want_of_memory() {
	begin
	python3 -c 'print("{\"id\":1}\n{\"id\":\"" + "\\n" * 7000000 + "\"}")' >list
	exits 2 'line 2: .*memory' eval '(ulimit -v 70000; bloomctl add -F f --json id <list)'
	holds 1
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

test_takes_no_sizing_word_for_an_item() {
	local word

	seq 3 >list
	for word in window=1h n=1,000 'n=1M p=1e-9' kind=bloom; do
		exits 2 "as in --create='n=1M $word'.*after '--'" \
			bloomctl claim -F f --create "$word" <list
	done
	exits 2 "If 'seed=1' is an item" bloomctl add seed=1 -F f --create -- item
	exits 2 "If 'p=1e-9' is an item" bloomctl add -F f --create p=1e-9 -i list
	[[ ! -e f ]]
	is 'id=7 window=1h -x' bloomctl claim -F f id=7 --create -- window=1h -x
	is n=5 bloomctl claim -F f n=5
	mv list k=1
	is '1 2 3' bloomctl claim -F f --create -i k=1
}

test_reads_options_whatever_the_environment() {
	begin
	is 'a b' env POSIXLY_CORRECT=1 bloomctl -F f claim a --lower b A
}

test_notes_an_item_that_names_a_file() {
	begin
	: >list.txt
	exits 0 "'list.txt' is taken as an item.*-i" bloomctl add -F f list.txt
	exits 0 '^$' bloomctl add -F f other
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
		bloomctl claim -F f --csv -k b,a <csv 2>/dev/null | cmp - csv.new
		bloomctl claim -F f --json k.v < <(cat json) | cmp - json.new
	done
}

test_needs_no_more_memory_for_more_input() {
	begin
	head -n600000 <(yes "{\"id\":1,\"pad\":\"$(printf %0100d 0)\"}" || :) | gzip -1 >list
	is 600000 eval '(ulimit -v 30000; bloomctl check -F f --json id -vc <list)'
}
