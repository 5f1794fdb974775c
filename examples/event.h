/* SPDX-License-Identifier: GPL-2.0 */
/* What a BPF program sends to its loader. */
#ifndef EVENT_H
#define EVENT_H

struct event {
	int error;	/* 0 if the item is new, or the negative errno of its claim */
	char item[];	/* ends with a NUL */
};

#endif /* EVENT_H */
