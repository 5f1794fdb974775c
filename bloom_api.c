// SPDX-License-Identifier: GPL-2.0
/* Filters for other kernel code: each call is a batch of one. bloom.h documents them. */
#include <linux/export.h>

#include "bloom.h"

struct bloom_filter *bloom_get(const char *name)
{
	struct bloom_device *device;

	rcu_read_lock();
	device = bloom_device_find(name, strlen(name));
	if (device && !bloom_device_hold(device))
		device = NULL;
	rcu_read_unlock();
	return device ? &device->filter : NULL;
}
EXPORT_SYMBOL_GPL(bloom_get);

void bloom_put(struct bloom_filter *filter)
{
	bloom_device_release(container_of(filter, struct bloom_device, filter));
}
EXPORT_SYMBOL_GPL(bloom_put);

/* Returns the answer, which is 0 for an add, or an error. */
static int run_one(struct bloom_filter *filter, u8 op, const void *item, size_t size)
{
	u32 start = 0, length = size, hash[2], answers;
	u8 answer, age, in;
	struct bloom_batch batch = {
		.text = item, .count = 1, .op = op, .start = &start, .length = &length,
		.hash = { hash, hash + 1 }, .answer = &answer, .age = &age, .in = &in,
	};

	if (size > BLOOM_MAX_ITEM)
		return -EMSGSIZE;
	return bloom_filter_run(filter, &batch, &answers) ?: answers && answer;
}

bool bloom_ask(struct bloom_filter *filter, const void *item, size_t size)
{
	return run_one(filter, BLOOM_ASK, item, size) > 0;
}
EXPORT_SYMBOL_GPL(bloom_ask);

int bloom_add(struct bloom_filter *filter, const void *item, size_t size)
{
	return run_one(filter, BLOOM_ADD, item, size);
}
EXPORT_SYMBOL_GPL(bloom_add);

int bloom_claim(struct bloom_filter *filter, const void *item, size_t size)
{
	return run_one(filter, BLOOM_CLAIM, item, size);
}
EXPORT_SYMBOL_GPL(bloom_claim);
