// SPDX-License-Identifier: GPL-2.0
/* A tc program that returns the default filter's answer for a packet's source, as it lies there. */
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

int bpf_bloom_ask(const char *name, __u32 name__sz, const void *item, __u32 item__sz) __ksym;

SEC("tc")
int classify(struct __sk_buff *packet)
{
	char *source = (char *)(long)packet->data + 26, name[] = "";

	if (source + 4 > (char *)(long)packet->data_end)
		return -1;
	return bpf_bloom_ask(name, sizeof(name), source, 4);
}

SEC("license") char _license[] = "GPL";
