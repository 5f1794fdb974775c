// SPDX-License-Identifier: GPL-2.0
/* Programs of types that a module can serve on Linux 6.1. Each claims the same item. */
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

int bpf_bloom_claim(const char *name, __u32 name__sz, const void *item, __u32 item__sz) __ksym;

static __always_inline int claim(void)
{
	char name[] = "seen", item[] = "item";

	return bpf_bloom_claim(name, sizeof(name), item, sizeof(item) - 1);
}

SEC("xdp")
int from_xdp(void *context)
{
	return claim();
}

SEC("tc")
int from_tc(void *context)
{
	return claim();
}

SEC("syscall")
int from_syscall(void *context)
{
	return claim();
}

SEC("fentry/vfs_read")
int from_fentry(void *context)
{
	claim();
	return 0;
}

SEC("lsm/file_open")
int from_lsm(void *context)
{
	claim();
	return 0;
}

SEC("license") char _license[] = "GPL";
