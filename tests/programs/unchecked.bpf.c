// SPDX-License-Identifier: GPL-2.0
/* An XDP program that forgets to check its map lookup, which 6.12's verifier allows. */
#include <linux/bpf.h>
#include <linux/errno.h>
#include <bpf/bpf_helpers.h>

int bpf_bloom_ask(const char *name, __u32 name__sz, const void *item, __u32 item__sz) __ksym;

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u64);
} empty SEC(".maps");

SEC("xdp")
int ask_for_nothing(struct xdp_md *packet)
{
	char name[] = "", *missing = bpf_map_lookup_elem(&empty, &(__u32){ 0 });

	if (bpf_bloom_ask(name, sizeof(name), missing, 8) != -EINVAL ||
	    bpf_bloom_ask(missing, 8, name, sizeof(name)) != -EINVAL)
		return XDP_ABORTED;
	return XDP_PASS;
}

SEC("license") char _license[] = "GPL";
