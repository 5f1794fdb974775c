// SPDX-License-Identifier: GPL-2.0
/* Reports each TCP or UDP flow over IPv4 that arrives, once a window. flows.c loads this. */
#include <linux/if_ether.h>
#include <linux/in.h>
#include <linux/ip.h>
#include <bpf/bpf_endian.h>

#define FILTER		"flows"
#define ITEM_SIZE	sizeof("tcp 255.255.255.255:65535 > 255.255.255.255:65535")
#include "report.bpf.h"

#define FRAGMENT_OFFSET	0x1fff

/* TCP's header and UDP's both begin so. */
struct ports {
	__be16 source, destination;
};

SEC("xdp")
int flows(struct xdp_md *packet)
{
	struct ethhdr *ethernet = (void *)(long)packet->data;
	struct iphdr *ip = (void *)(ethernet + 1);
	void *end = (void *)(long)packet->data_end;
	char flow[ITEM_SIZE] = { };
	struct ports *ports;
	long size;

	if ((void *)(ip + 1) > end || ethernet->h_proto != bpf_htons(ETH_P_IP))
		return XDP_PASS;
	if (ip->protocol != IPPROTO_TCP && ip->protocol != IPPROTO_UDP)
		return XDP_PASS;
	/* Only a datagram's first fragment has the ports. */
	ports = (void *)ip + ip->ihl * 4;
	if (ip->frag_off & bpf_htons(FRAGMENT_OFFSET) || (void *)(ports + 1) > end)
		return XDP_PASS;

	size = BPF_SNPRINTF(flow, sizeof(flow), "%s %pI4:%u > %pI4:%u",
			    ip->protocol == IPPROTO_TCP ? "tcp" : "udp",
			    &ip->saddr, bpf_ntohs(ports->source),
			    &ip->daddr, bpf_ntohs(ports->destination));
	report_once(flow, size);
	return XDP_PASS;
}

SEC("license") char _license[] = "GPL";
