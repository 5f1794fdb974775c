// SPDX-License-Identifier: GPL-2.0
/*
 * Another module, built as docs/kernel.md says, that uses each of bloom's exports.
 * It holds the filter "urls" while it is loaded, and shows its results as parameters.
 */
#include <linux/module.h>

#include "bloom.h"

static struct bloom_filter *filter;
static int results[7];
module_param_array(results, int, NULL, 0444);

static int __init client_init(void)
{
	filter = bloom_get("urls");
	if (!filter)
		return -ENODEV;
	results[0] = bloom_ask(filter, "old", 3);
	results[1] = bloom_ask(filter, "new", 3);
	results[2] = bloom_claim(filter, "new", 3);
	results[3] = bloom_claim(filter, "new", 3);
	results[4] = bloom_add(filter, "added", 5);
	results[5] = bloom_delete(filter, "old", 3);
	results[6] = bloom_ask(filter, "old", 3);
	return 0;
}
module_init(client_init);

static void __exit client_exit(void)
{
	bloom_put(filter);
}
module_exit(client_exit);

MODULE_DESCRIPTION("Tests bloom's exports");
MODULE_LICENSE("GPL");
