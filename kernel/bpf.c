// SPDX-License-Identifier: GPL-2.0
/* The kfunc through which XDP and tc programs ask. */
#include <linux/bpf.h>
#include <linux/btf.h>
#include <linux/btf_ids.h>
#include <linux/module.h>

#include "../bloom.h"
#include "bpf.h"
#include "compat.h"
#include "registry.h"

/* A program holds no filter, so one can be removed, or made again, while it is attached. */
__bpf_kfunc int bpf_bloom_ask(const char *name, u32 name__sz, const void *item, u32 item__sz)
{
	struct bloom_device *device;
	int answer;

	/* Some verifiers let the result of a map lookup through unchecked. */
	if (!name || !item)
		return -EINVAL;
	rcu_read_lock();
	device = bloom_registry_find(name, strnlen(name, name__sz));
	answer = device ? bloom_device_one(device, BLOOM_OP_ASK, item, item__sz) : -ENOENT;
	rcu_read_unlock();
	return answer;
}

BTF_KFUNCS_START(bloom_kfunc_ids)
BTF_ID_FLAGS(func, bpf_bloom_ask)
BTF_KFUNCS_END(bloom_kfunc_ids)

static const struct btf_kfunc_id_set kfuncs = { .owner = THIS_MODULE, .set = &bloom_kfunc_ids };

/* There is nothing to undo: the kfuncs go with the module's BTF. */
int bloom_bpf_init(void)
{
	return register_btf_kfunc_id_set(BPF_PROG_TYPE_XDP, &kfuncs) ?:
	       register_btf_kfunc_id_set(BPF_PROG_TYPE_SCHED_CLS, &kfuncs);
}
