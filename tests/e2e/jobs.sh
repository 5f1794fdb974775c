# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The manual's recipes, on live filters. LOG_LINES and HASHES set their sizes.

test_crawler() {
	local i

	insmod /bloom.ko
	bloomctl create urls n=100M kind=fingerprint --group crawler
	mkdir -p /usr
	mount -t hostfs -o ro,/usr none /usr || mount -t hostfs -o ro,hostfs=/usr none /usr
	seq 1500 | sed 's|^|https://example.org/|' | sort >urls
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
	umount /usr
	sort fetched-* | cmp - urls
	is 12000 stat_of urls queries
}

test_logs() {
	local lines=${LOG_LINES:-2000000}

	insmod /bloom.ko
	bloomctl create logs n=$((lines / 2)) kind=fingerprint seed=1
	seq $((lines / 2)) | gzip -1 | tee one.gz >two.gz
	# A limit on its address space shows that bloomctl holds no lines.
	is "$(zcat one.gz | md5sum)" \
		eval 'zcat ./*.gz | (ulimit -v 16000; bloomctl claim -f logs) | md5sum'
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

test_breach_list() {
	local all=${HASHES:-3000000} part reader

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

	insmod /bloom.ko
	bloomctl create breached --from breached --group crawler --mode 640
	bloomctl seal -f breached
	exits 2 'no permission' as one bloomctl add -f breached x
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
	part=$(digests "$all" 1000000 | bloomctl check -f breached -c)
	echo "$(stat_of breached bytes) bytes, $(stat_of breached items) items," \
		"$part of 1000000 others found"
	((part > 700 && part < 1050))
}
