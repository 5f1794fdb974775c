# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The manual's recipes, on live filters. LOG_LINES and HASHES set their sizes.

# For Python, and for iconv's encodings.
borrow_usr() {
	mkdir -p /usr
	mount -t hostfs -o ro,/usr none /usr || mount -t hostfs -o ro,hostfs=/usr none /usr
	trap 'umount /usr' EXIT
}

test_crawler() {
	local i

	insmod /bloom.ko
	bloomctl create urls n=1M kind=fingerprint --group crawler
	borrow_usr
	seq 500 | sed 's|^|https://example.org/|' | sort >urls
	cat >crawler.py <<'END'
import sys
with open("/dev/bloom-urls", "r+b", buffering=0) as seen:
    for url in sys.stdin.buffer.read().split():
        seen.write(b"@" + url + b"\n")
        if seen.read(2) == b"0\n":
            print(url.decode())
END
	for i in 1 2 3 4; do
		shuf urls | as one dash /examples/crawler.sh >fetched-sh-$i &
		shuf urls | LD_LIBRARY_PATH=$(echo /usr/lib/*-linux-gnu | tr ' ' :) \
			as two /usr/bin/python3 crawler.py >fetched-py-$i &
	done
	wait
	sort fetched-* | cmp - urls
	is 4000 stat_of urls queries
}

test_logs() {
	local lines=${LOG_LINES:-1000000}

	insmod /bloom.ko
	bloomctl create logs n=$((lines / 2)) kind=fingerprint seed=1
	seq $((lines / 2)) | gzip -1 | tee one.gz >two.gz
	# A limit on its address space shows that bloomctl holds no lines.
	is "$(zcat one.gz | md5sum)" \
		eval 'zcat ./*.gz | (ulimit -v 16000; bloomctl claim -f logs) | md5sum'
}

test_lists_as_people_have_them() {
	local digest=5baa61e4c9b93f3f0682250b6cf8331b7ee68fd8

	insmod /bloom.ko
	borrow_usr
	printf '\357\273\277%s\n' marked joined | bloomctl add
	printf '\377\376w\0\r\0\n\0' | bloomctl add
	exits 2 'UTF-16 with no byte-order mark' bloomctl add < <(printf 'u\0\r\0\n\0')
	exits 0 'line 1 has a carriage return' bloomctl add <<<$'a\rb'
	bloomctl add -k1 <<<'198.51.100.7 ; note'
	bloomctl add -d: -k1 --lower <<<"${digest^^}"$':12\r'
	bloomctl add --csv -k name <<<$'id,name\n1,"Lee, Ann"'
	is '1 1 1 0 1 1 1 1' bloomctl check --answers marked joined w u $'a\rb' 198.51.100.7 $digest \
		'Lee, Ann'
	is 7 stat_of '' adds
}

test_alerts() {
	local line alert

	insmod /bloom.ko
	bloomctl create alerts n=100k kind=fingerprint window=1h
	coproc bloomctl claim -f alerts
	for alert in disk fan; do
		printf 'disk\n%s\n' $alert >&"${COPROC[1]}"
		read -rt 10 line <&"${COPROC[0]}"
		is $alert echo "$line"
	done
	kill $!
}

# serves COUNT REFUSAL: the file "breached" has so many digests, and goes into the kernel for two
# readers, who are told the refusal if they add.
serves() {
	local all=$1 part reader

	insmod /bloom.ko
	bloomctl create breached --from breached --group crawler --mode 640
	bloomctl seal -f breached
	exits 2 "$2" as one bloomctl add -f breached x
	for reader in one two; do
		until [[ -e stop ]]; do
			digests 0 "$all" | as $reader bloomctl check -f breached -c
		done >found-$reader &
	done
	until [[ -s found-one && -s found-two ]]; do
		bloomctl load -f breached breached
	done
	touch stop
	wait
	is "$all" sort -u found-one found-two
	is 1 stat_of breached sealed
	part=$(digests "$all" 500000 | bloomctl check -f breached -c)
	echo "$(stat_of breached bytes) bytes, $(stat_of breached items) items," \
		"$part of 500000 others found"
	((part > 330 && part < 570))
}

test_breach_list() {
	local all=${HASHES:-300000}

	digests 0 "$all" | bloomctl build -F breached p=0.001 seed=42
	serves "$all" 'is static'
	is static stat_of breached kind
	bloomctl unseal -f breached
	exits 2 'build it again' bloomctl add -f breached x
	exits 1 'Read-only' eval 'echo @x >/dev/bloom-breached'
	bloomctl save -f breached again
	cmp breached again
}

test_a_list_in_parts() {
	local all=${HASHES:-300000} part

	for part in 0 1 2; do
		insmod /bloom.ko
		bloomctl create part n="$all" p=0.001 seed=42
		digests $((part * all / 3)) $((all / 3)) | bloomctl add -f part
		bloomctl save -f part part-$part
		rmmod bloom
	done
	insmod /bloom.ko
	bloomctl create whole --from part-0
	bloomctl merge -f whole part-1 part-2
	bloomctl save -f whole breached
	rm part-*
	rmmod bloom
	serves "$all" 'no permission'
}
