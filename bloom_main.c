// SPDX-License-Identifier: GPL-2.0
/* Loading and unloading, and the parameters that concern all filters. */
#include <linux/mm.h>
#include <linux/module.h>

#include "filter/simd/backend.h"
#include "filter/words.h"
#include "kernel/atomic.h"
#include "kernel/compat.h"
#include "kernel/file.h"
#include "kernel/mailbox.h"
#include "kernel/memory.h"
#include "kernel/registry.h"
#include "kernel/sysfs.h"

static const struct bloom_backend *chosen_path;

static int set_max_bytes(const char *text, const struct kernel_param *parameter)
{
	struct bloom_why why;
	u64 bytes;
	int err = bloom_parse_count(parameter->name, text, 1, U64_MAX, &bytes, &why);

	if (err)
		pr_err("%s\n", why.text);
	else
		atomic64_set(&bloom_max_bytes, bytes);
	return err;
}

static int get_max_bytes(char *page, const struct kernel_param *parameter)
{
	return sysfs_emit(page, "%llu\n", (u64)atomic64_read(&bloom_max_bytes));
}

static const struct kernel_param_ops max_bytes_ops = { .set = set_max_bytes, .get = get_max_bytes };
module_param_cb(max_bytes, &max_bytes_ops, NULL, 0644);
MODULE_PARM_DESC(max_bytes, "the most memory for all filters together (default a quarter of RAM)");

static int get_used_bytes(char *page, const struct kernel_param *parameter)
{
	return sysfs_emit(page, "%llu\n", bloom_memory_used());
}

static const struct kernel_param_ops used_bytes_ops = {
	.flags = KERNEL_PARAM_OPS_FL_NOARG,
	.set = bloom_sysfs_set_nothing,
	.get = get_used_bytes,
};
module_param_cb(used_bytes, &used_bytes_ops, NULL, 0444);
MODULE_PARM_DESC(used_bytes, "read only: the memory that all filters hold");

static int set_path(const char *text, const struct kernel_param *parameter)
{
	chosen_path = bloom_backend_find(text);
	if (chosen_path)
		return 0;
	pr_err("path=%.40s is not one that this CPU has; its best is %s\n", text,
	       bloom_backend_find(NULL)->name);
	return -EINVAL;
}

static int get_path(char *page, const struct kernel_param *parameter)
{
	return sysfs_emit(page, "%s\n", bloom_backend->name);
}

static const struct kernel_param_ops path_ops = { .set = set_path, .get = get_path };
module_param_cb(path, &path_ops, NULL, 0444);
MODULE_PARM_DESC(path, "avx512, avx2, neon or portable (default the best for this CPU)");

static bool suspend;
module_param(suspend, bool, 0);
MODULE_PARM_DESC(suspend, "start the default filter suspended, until its items are restored");

static bool has_kfuncs;

static int get_kfuncs(char *page, const struct kernel_param *parameter)
{
	return sysfs_emit(page, "%d\n", has_kfuncs);
}

static const struct kernel_param_ops kfuncs_ops = {
	.flags = KERNEL_PARAM_OPS_FL_NOARG,
	.set = bloom_sysfs_set_nothing,
	.get = get_kfuncs,
};
module_param_cb(kfuncs, &kfuncs_ops, NULL, 0444);
MODULE_PARM_DESC(kfuncs, "read only: 1 if BPF programs can call the module, else 0");

static int __init add_default_filter(void)
{
	struct bloom_device *device;
	struct bloom_table *table;
	struct bloom_why why;

	table = bloom_table_create(&bloom_kernel_allocator, &bloom_parameters, bloom_now(), &why);
	if (IS_ERR(table)) {
		pr_err("%s\n", why.text);
		return PTR_ERR(table);
	}
	table->state->suspended = suspend;
	/* A window's spare is had first, as nothing may fail once the node can be opened. */
	if (bloom_default_allows_bpf && bloom_table_begin_atomic(table, bloom_now())) {
		pr_err("%s\n", BLOOM_NO_SPARE);
		bloom_table_put(table);
		return -ENOMEM;
	}
	bloom_table_end_atomic(table);
	device = bloom_registry_add("", table, &why);
	if (IS_ERR(device)) {
		pr_err("%s\n", why.text);
		return PTR_ERR(device);
	}
	bloom_atomic_allow(device, bloom_default_allows_bpf);
	bloom_sysfs_set_default(device);
	return 0;
}

static int __init bloom_init(void)
{
	int err;

	has_kfuncs = IS_ENABLED(CONFIG_BLOOM_BPF) && bloom_bpf_init() == 0;
	bloom_backend = chosen_path ? chosen_path : bloom_backend_find(NULL);
	/* Unless the parameter has set the limit, it is a quarter of RAM. */
	atomic64_cmpxchg(&bloom_max_bytes, 0, ((u64)totalram_pages() << PAGE_SHIFT) / 4);
	err = bloom_atomic_init();
	if (err)
		return err;
	err = bloom_node_init(&bloom_file_operations, bloom_sysfs_groups);
	if (err)
		goto exit_atomic;
	err = add_default_filter();
	if (err)
		goto exit_node;
	return 0;

exit_node:
	bloom_node_exit();
exit_atomic:
	bloom_atomic_exit();
	return err;
}

static void __exit bloom_exit(void)
{
	bloom_sysfs_set_default(NULL);
	bloom_registry_exit();
	bloom_node_exit();
	bloom_atomic_exit();
	bloom_mailbox_exit();
}

module_init(bloom_init);
module_exit(bloom_exit);
MODULE_DESCRIPTION("Bloom filters as files");
MODULE_LICENSE("GPL");
MODULE_VERSION(BLOOM_VERSION);
