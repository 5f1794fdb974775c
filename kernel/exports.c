// SPDX-License-Identifier: GPL-2.0
/* Filters for other kernel code, and for BPF programs. bloom.h documents them. */
#include <linux/bpf.h>
#include <linux/module.h>

#include "../bloom.h"
#include "atomic.h"
#include "compat.h"
#include "names.h"
#include "registry.h"
#include "turn.h"

struct bloom_filter *bloom_get(const char *name)
{
	struct bloom_device *device;

	rcu_read_lock();
	device = bloom_registry_find(name, strlen(name));
	if (device && !bloom_device_hold(device))
		device = NULL;
	rcu_read_unlock();
	return device ? &device->filter : NULL;
}
EXPORT_SYMBOL_GPL(bloom_get);

void bloom_put(struct bloom_filter *filter)
{
	bloom_device_release(bloom_device_of(filter));
}
EXPORT_SYMBOL_GPL(bloom_put);

bool bloom_ask(struct bloom_filter *filter, const void *item, size_t size)
{
	int answer = bloom_device_one(bloom_device_of(filter), BLOOM_OP_ASK, item, size);

	/* An item that is too long cannot have been added. Any other error counts as a yes. */
	return answer && answer != -EMSGSIZE;
}
EXPORT_SYMBOL_GPL(bloom_ask);

int bloom_add(struct bloom_filter *filter, const void *item, size_t size)
{
	return bloom_turn_do_one(bloom_device_of(filter), BLOOM_OP_ADD, item, size);
}
EXPORT_SYMBOL_GPL(bloom_add);

int bloom_claim(struct bloom_filter *filter, const void *item, size_t size)
{
	return bloom_turn_do_one(bloom_device_of(filter), BLOOM_OP_CLAIM, item, size);
}
EXPORT_SYMBOL_GPL(bloom_claim);

int bloom_delete(struct bloom_filter *filter, const void *item, size_t size)
{
	return bloom_turn_do_one(bloom_device_of(filter), BLOOM_OP_DELETE, item, size);
}
EXPORT_SYMBOL_GPL(bloom_delete);

int bloom_add_atomic(struct bloom_filter *filter, const void *item, size_t size)
{
	return bloom_atomic_write(bloom_device_of(filter), BLOOM_OP_ADD, item, size);
}
EXPORT_SYMBOL_GPL(bloom_add_atomic);

int bloom_claim_atomic(struct bloom_filter *filter, const void *item, size_t size)
{
	return bloom_atomic_write(bloom_device_of(filter), BLOOM_OP_CLAIM, item, size);
}
EXPORT_SYMBOL_GPL(bloom_claim_atomic);

int bloom_delete_atomic(struct bloom_filter *filter, const void *item, size_t size)
{
	return bloom_atomic_write(bloom_device_of(filter), BLOOM_OP_DELETE, item, size);
}
EXPORT_SYMBOL_GPL(bloom_delete_atomic);

/* A program holds no filter, so one can be removed, or made again, while it is attached. */
static __always_inline int do_by_name(u8 op, const char *name, u32 name_size, const void *item,
				      u32 size)
{
	struct bloom_device *device;
	int result;

	/* Some verifiers let the result of a map lookup through unchecked. */
	if (!name || !item)
		return -EINVAL;
	rcu_read_lock();
	device = bloom_registry_find_short(name, name_size);
	if (unlikely(!device))
		device = bloom_registry_find(name, name_size);
	if (!device)
		result = -ENOENT;
	else if (op == BLOOM_OP_ASK)
		result = bloom_device_one(device, op, item, size);
	else
		result = bloom_atomic_write(device, op, item, size);
	rcu_read_unlock();
	return result;
}

__bpf_kfunc int bpf_bloom_ask(const char *name, u32 name__sz, const void *item, u32 item__sz)
{
	return do_by_name(BLOOM_OP_ASK, name, name__sz, item, item__sz);
}

__bpf_kfunc int bpf_bloom_add(const char *name, u32 name__sz, const void *item, u32 item__sz)
{
	return do_by_name(BLOOM_OP_ADD, name, name__sz, item, item__sz);
}

__bpf_kfunc int bpf_bloom_claim(const char *name, u32 name__sz, const void *item, u32 item__sz)
{
	return do_by_name(BLOOM_OP_CLAIM, name, name__sz, item, item__sz);
}

__bpf_kfunc int bpf_bloom_delete(const char *name, u32 name__sz, const void *item, u32 item__sz)
{
	return do_by_name(BLOOM_OP_DELETE, name, name__sz, item, item__sz);
}

#if IS_ENABLED(CONFIG_BLOOM_BPF)
BTF_KFUNCS_START(bloom_kfunc_ids)
BTF_ID_FLAGS(func, bpf_bloom_ask)
BTF_ID_FLAGS(func, bpf_bloom_add)
BTF_ID_FLAGS(func, bpf_bloom_claim)
BTF_ID_FLAGS(func, bpf_bloom_delete)
BTF_KFUNCS_END(bloom_kfunc_ids)

static const struct btf_kfunc_id_set kfuncs = { .owner = THIS_MODULE, .set = &bloom_kfunc_ids };

/* Returns 0 if programs can call the kfuncs. There is nothing to undo: they go with the BTF. */
int bloom_bpf_init(void)
{
	/* One type for each hook of a kernel before 6.2. LSM programs share the tracing hook. */
	static const enum bpf_prog_type types[] = {
		BPF_PROG_TYPE_XDP, BPF_PROG_TYPE_SCHED_CLS, BPF_PROG_TYPE_STRUCT_OPS,
		BPF_PROG_TYPE_TRACING, BPF_PROG_TYPE_SYSCALL,
	};
	const enum bpf_prog_type no_such_type = INT_MAX;
	int i, err;

	/*
	 * If the module has no BTF, or the kernel has rejected it, registering does nothing and
	 * succeeds, even for a type that does not exist. A refusal drops all that was registered
	 * before it, so the calls that may be refused come first.
	 */
	if (register_btf_kfunc_id_set(no_such_type, &kfuncs) != -EINVAL)
		return -ENOENT;

	/* The common hook serves every type. */
	err = register_btf_kfunc_id_set(BPF_PROG_TYPE_UNSPEC, &kfuncs);
	if (err != -EINVAL)
		return err;

	for (i = 0; i < ARRAY_SIZE(types); i++) {
		err = register_btf_kfunc_id_set(types[i], &kfuncs);
		if (err)
			return err;
	}
	return 0;
}
#endif
