#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# One worker of a crawler: prints the URLs of its input that no worker has claimed.

exec 3<>/dev/bloom-urls
while IFS= read -r url; do
	printf '@%s\n' "$url" >&3 || exit
	read -r seen <&3
	[ "$seen" = 1 ] || printf '%s\n' "$url"
done
