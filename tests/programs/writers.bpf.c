// SPDX-License-Identifier: GPL-2.0
/* Programs that change a filter from several hooks, for tests/e2e/bpf_writes.c. */
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

#include "tests/ledger.h"

int bpf_bloom_ask(const char *name, __u32 name__sz, const void *item, __u32 item__sz) __ksym;
int bpf_bloom_add(const char *name, __u32 name__sz, const void *item, __u32 item__sz) __ksym;
int bpf_bloom_claim(const char *name, __u32 name__sz, const void *item, __u32 item__sz) __ksym;
int bpf_bloom_delete(const char *name, __u32 name__sz, const void *item, __u32 item__sz) __ksym;

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct ledger));
} ledgers SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct request));
} requests SEC(".maps");

static __always_inline int call(char op, const char *name, __u32 name_size, const void *item,
				__u32 size)
{
	switch (op) {
	case '+':
		return bpf_bloom_add(name, name_size, item, size);
	case '@':
		return bpf_bloom_claim(name, name_size, item, size);
	case '-':
		return bpf_bloom_delete(name, name_size, item, size);
	default:
		return bpf_bloom_ask(name, name_size, item, size);
	}
}

static __always_inline int change(char op, __u64 item)
{
	char name[] = LEDGER_FILTER;

	return call(op, name, sizeof(name), &item, sizeof(item));
}

static __always_inline __u64 now(void)
{
	return bpf_ktime_get_boot_ns();
}

static __always_inline int step(enum writer writer)
{
	struct ledger *ledger = bpf_map_lookup_elem(&ledgers, &(__u32){ 0 });

	if (ledger)
		ledger_step(ledger, writer, bpf_get_smp_processor_id(), change, now);
	return 0;
}

static long step_in_xdp(__u32 index, void *unused)
{
	return step(XDP);
}

/* A test run that repeats an XDP program first waits for RCU, so this has its own loop. */
SEC("xdp")
int on_packet(void *context)
{
	bpf_loop(61, step_in_xdp, NULL, 0);
	return XDP_PASS;
}

/* This interrupts a process that has the spinlock. */
SEC("fentry/bloom_table_update")
int under_lock(void *context)
{
	return step(UNDER_LOCK);
}

/* Its caller has only the mutex, and may be the worker. */
SEC("fentry/bloom_table_prepare_spare")
int under_mutex(void *context)
{
	return step(UNDER_MUTEX);
}

/* This interrupts another program that has the spinlock. */
SEC("kprobe/bloom_table_apply_within")
int on_kprobe(void *context)
{
	return step(KPROBE);
}

/* Stretches the time under the spinlock, so that the worker's steps fall into it. */
SEC("fentry/bloom_table_make_room")
int dawdle(void *context)
{
	int i;

	for (i = 0; i < 1000; i++)
		now();
	return 0;
}

SEC("perf_event")
int on_perf_event(void *context)
{
	return step(PERF_EVENT);
}

SEC("xdp")
int request(void *context)
{
	struct request *request = bpf_map_lookup_elem(&requests, &(__u32){ 0 });
	__u64 size;

	if (!request)
		return NO_CALL;
	size = request->size;
	/* The verifier must see the bound on the very register that is passed. */
	barrier_var(size);
	if (size > sizeof(request->item))
		return NO_CALL;
	return call(request->op, request->name, sizeof(request->name), request->item, size);
}

/* As request(), with the result of a failed lookup as the name if the size is 0, or as the item. */
SEC("xdp")
int request_null(void *context)
{
	struct request *request = bpf_map_lookup_elem(&requests, &(__u32){ 0 });
	char *null = bpf_map_lookup_elem(&requests, &(__u32){ 1 });

	if (!request)
		return NO_CALL;
	if (!request->size)
		return call(request->op, null, 8, request->item, 8);
	return call(request->op, request->name, sizeof(request->name), null, 8);
}

SEC("license") char _license[] = "GPL";
