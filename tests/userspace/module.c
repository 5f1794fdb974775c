// SPDX-License-Identifier: GPL-2.0
/* The functions that kernel.h declares, and the system calls of module.h. */
#include <sys/mman.h>

#include "bloom_path.h"
#include "bloom_stream.h"
#include "module.h"

void (*module_fpu_watcher)(bool beginning);

u64 int_pow(u64 base, unsigned int exponent)
{
	return exponent ? base * int_pow(base, exponent - 1) : 1;
}

unsigned int bitmap_weight(const unsigned long *words, unsigned int bits)
{
	unsigned int weight = 0;

	for (; bits; bits -= BITS_PER_LONG)
		weight += hweight64(*words++);
	return weight;
}

u64 clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

void *__vmalloc(size_t size, gfp_t gfp)
{
	void *memory = aligned_alloc(size < SZ_64M ? PAGE_SIZE : PMD_SIZE, size);

	if (memory && size >= SZ_64M)
		madvise(memory, size, MADV_HUGEPAGE);
	return memory && (gfp & __GFP_ZERO) ? memset(memory, 0, size) : memory;
}

void iov_iter_revert(struct iov_iter *iter, size_t size)
{
	iter->at -= size;
	iter->count += size;
}

static void *step(struct iov_iter *iter, size_t *size)
{
	*size = min(*size, iter->count);
	if (!*size)
		return iter;
	iter->count -= *size;
	return (iter->at += *size) - *size;
}

size_t copy_from_iter(void *to, size_t size, struct iov_iter *from)
{
	const void *at = step(from, &size);

	memcpy(to, at, size);
	return size;
}

size_t copy_to_iter(const void *from, size_t size, struct iov_iter *to)
{
	void *at = step(to, &size);

	memcpy(at, from, size);
	return size;
}

size_t iov_iter_zero(size_t size, struct iov_iter *to)
{
	void *at = step(to, &size);

	memset(at, 0, size);
	return size;
}

/* A page is its address. A reference to it costs an atomic operation, each way. */
static atomic_t page_references;

ssize_t iov_iter_get_pages2(struct iov_iter *iter, struct page **pages, size_t size,
			    unsigned int most, size_t *offset)
{
	size_t i;
	u8 *at;

	*offset = (uintptr_t)iter->at % PAGE_SIZE;
	size = min(size, most * PAGE_SIZE - *offset);
	at = step(iter, &size) - *offset;
	for (i = 0; i * PAGE_SIZE < *offset + size; i++) {
		pages[i] = (struct page *)(at + i * PAGE_SIZE);
		atomic_inc(&page_references);
	}
	return size;
}

void put_page(struct page *page)
{
	assert(atomic64_sub(1, &page_references) >= 0);
}

struct module {
	struct bloom_device device;
	struct file file;
	bool vector;
};

/* The linker puts this in the place of parcels and control. */
void module_absent(void)
{
	abort();
}

/* There is no registry of devices here. */
bool bloom_device_hold(struct bloom_device *device)
{
	return true;
}

void bloom_device_release(struct bloom_device *device)
{
}

static struct file *enter(struct module *module)
{
	bloom_avx2_on = module->vector;
	return &module->file;
}

static void open_file(struct module *module)
{
	module->file = (struct file){ FMODE_READ | FMODE_WRITE, O_NONBLOCK, &module->device.misc };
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
	table = bloom_table_create(&sizing, bloom_now(), &why);
	if (IS_ERR(table))
		return NULL;
	module = calloc(1, sizeof(*module));
	if (!module || bloom_filter_init(&module->device.filter, "bloom", table))
		abort();
	module->vector = vector && bloom_avx2_usable();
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
	bloom_filter_destroy(&module->device.filter);
	free(module);
}

struct bloom_filter *module_filter(struct module *module)
{
	return &module->device.filter;
}

u64 module_bytes(struct module *module)
{
	struct bloom_stats stats;

	bloom_filter_stats(module_filter(module), &stats);
	return stats.bytes;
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
