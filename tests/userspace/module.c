// SPDX-License-Identifier: GPL-2.0
/* The system calls of module.h. */
#include "filter/simd/backend.h"
#include "filter/words.h"
#include "kernel/atomic.h"
#include "kernel/file.h"
#include "kernel/memory.h"
#include "module.h"

void (*module_fpu_watcher)(bool beginning);
void (*module_irq_watcher)(bool off);

struct module {
	struct bloom_device *device;
	struct file file;
	const struct bloom_backend *backend;
};

static struct file *enter(struct module *module)
{
	bloom_backend = module->backend;
	return &module->file;
}

static void open_file(struct module *module)
{
	module->file = (struct file){ FMODE_READ | FMODE_WRITE, O_NONBLOCK, &module->device->misc };
	if (bloom_file_operations.open(NULL, enter(module)))
		abort();
}

struct module *module_open(const char *words, bool vector, unsigned long long max_bytes)
{
	struct bloom_sizing sizing = { };
	struct bloom_table *table;
	struct module *module;
	struct bloom_why why;

	atomic64_set(&bloom_max_bytes, max_bytes);
	if (bloom_sizing_parse(&sizing, strdupa(words), &why))
		return NULL;
	table = bloom_table_create(&bloom_kernel_allocator, &sizing, bloom_now(), &why);
	if (IS_ERR(table))
		return NULL;
	module = calloc(1, sizeof(*module));
	assert(module);
	module->device = bloom_device_create("", table);
	assert(module->device);
	bloom_atomic_prepare(module->device);
	module->backend = bloom_backend_find(vector ? getenv("KBLOOM_BACKEND") : "portable");
	open_file(module);
	return module;
}

void module_reopen(struct module *module)
{
	bloom_file_operations.release(NULL, enter(module));
	open_file(module);
}

void module_close(struct module *module)
{
	bloom_file_operations.release(NULL, enter(module));
	bloom_device_destroy(module->device);
	free(module);
}

struct bloom_filter *module_filter(struct module *module)
{
	return &module->device->filter;
}

struct bloom_stats module_stats(struct module *module)
{
	struct bloom_stats stats;

	bloom_device_stats(module->device, &stats);
	return stats;
}

u64 module_bytes(struct module *module)
{
	return module_stats(module).bytes;
}

int module_allow_bpf(struct module *module, bool allowed)
{
	return bloom_atomic_allow(module->device, allowed);
}

int module_write_atomic(struct module *module, int op, const void *item, size_t size)
{
	return bloom_atomic_write(module->device, bloom_op(op), item, size);
}

ssize_t module_write(struct module *module, const void *data, size_t size)
{
	return bloom_file_operations.write_iter(&(struct kiocb){ enter(module) },
						&(struct iov_iter){ (void *)data, size });
}

ssize_t module_read(struct module *module, void *data, size_t size)
{
	return bloom_file_operations.read_iter(&(struct kiocb){ enter(module) },
					       &(struct iov_iter){ data, size });
}

long module_ioctl(struct module *module, unsigned int command, void *argument)
{
	return bloom_file_operations.unlocked_ioctl(enter(module), command, (uintptr_t)argument);
}
