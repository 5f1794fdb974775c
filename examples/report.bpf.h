/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reporting each item once, from a BPF program. The program first defines FILTER as the
 * filter's name, and ITEM_SIZE as the size of its longest item, with the NUL.
 */
#ifndef REPORT_BPF_H
#define REPORT_BPF_H

#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

#include "event.h"

int bpf_bloom_ask(const char *name, __u32 name__sz, const void *item, __u32 item__sz) __ksym;
int bpf_bloom_claim(const char *name, __u32 name__sz, const void *item, __u32 item__sz) __ksym;

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 20);
} events SEC(".maps");

/* Events that could not be sent. The loader reads this as the map ".bss". */
__u64 missed;

/* @size counts the NUL, or is an error, as the helpers that make text return it. */
static __always_inline void report_once(const char *item, long size)
{
	char name[] = FILTER;
	struct event *event;
	int result;

	if (size < 1 || size > ITEM_SIZE) {
		__sync_fetch_and_add(&missed, 1);
		return;
	}
	/* Most items have been seen, and asking spares them the ring buffer's lock. */
	if (bpf_bloom_ask(name, sizeof(name), item, size - 1) == 1)
		return;

	/* Reserve before claiming: an item that finds no room stays new, for its next time. */
	event = bpf_ringbuf_reserve(&events, sizeof(*event) + ITEM_SIZE, 0);
	if (!event) {
		__sync_fetch_and_add(&missed, 1);
		return;
	}
	result = bpf_bloom_claim(name, sizeof(name), item, size - 1);
	if (result == 1) {
		bpf_ringbuf_discard(event, 0);
		return;
	}
	/* After an error the item may be new, so it is reported too. */
	event->error = result;
	bpf_probe_read_kernel(event->item, size, item);
	bpf_ringbuf_submit(event, 0);
}

#endif /* REPORT_BPF_H */
