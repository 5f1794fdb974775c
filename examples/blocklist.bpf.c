// SPDX-License-Identifier: GPL-2.0
/*
 * An XDP program that drops IPv4 packets whose source is in the filter
 * "blocklist". Its items are dotted addresses, so it is built from plain text:
 *
 *	bloomctl build -F blocklist.bloom p=1e-9 hash=siphash -i addresses.txt
 *	bloomctl create blocklist --from blocklist.bloom
 */
#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <linux/ip.h>
#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

int bpf_bloom_ask(const char *name, __u32 name__sz, const void *item, __u32 item__sz) __ksym;

SEC("xdp")
int blocklist(struct xdp_md *packet)
{
	struct ethhdr *ethernet = (void *)(long)packet->data;
	struct iphdr *ip = (void *)(ethernet + 1);
	char name[] = "blocklist", text[sizeof("255.255.255.255")] = { };
	__u32 source;
	long size;

	if ((void *)(ip + 1) > (void *)(long)packet->data_end ||
	    ethernet->h_proto != bpf_htons(ETH_P_IP))
		return XDP_PASS;
	source = bpf_ntohl(ip->saddr);
	size = BPF_SNPRINTF(text, sizeof(text), "%u.%u.%u.%u", source >> 24, source >> 16 & 255,
			    source >> 8 & 255, source & 255) - 1;
	if (size < 1 || size >= sizeof(text))
		return XDP_PASS;
	/* If the filter is missing or suspended, the answer is negative, and everything passes. */
	return bpf_bloom_ask(name, sizeof(name), text, size) == 1 ? XDP_DROP : XDP_PASS;
}

SEC("license") char _license[] = "GPL";
