// SPDX-License-Identifier: GPL-2.0
/* Filters for other kernel code. bloom.h documents them. */
#include <linux/export.h>

#include "../bloom.h"
#include "registry.h"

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

	/* An item that is too long cannot have been added. */
	return answer && answer != -EMSGSIZE;
}
EXPORT_SYMBOL_GPL(bloom_ask);

int bloom_add(struct bloom_filter *filter, const void *item, size_t size)
{
	return bloom_device_one(bloom_device_of(filter), BLOOM_OP_ADD, item, size);
}
EXPORT_SYMBOL_GPL(bloom_add);

int bloom_claim(struct bloom_filter *filter, const void *item, size_t size)
{
	return bloom_device_one(bloom_device_of(filter), BLOOM_OP_CLAIM, item, size);
}
EXPORT_SYMBOL_GPL(bloom_claim);

int bloom_delete(struct bloom_filter *filter, const void *item, size_t size)
{
	return bloom_device_one(bloom_device_of(filter), BLOOM_OP_DELETE, item, size);
}
EXPORT_SYMBOL_GPL(bloom_delete);
