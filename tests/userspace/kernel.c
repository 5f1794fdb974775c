// SPDX-License-Identifier: GPL-2.0
/* The functions that kernel.h declares, and stand-ins for the files that are not built here. */
#include "kernel/batch.h"
#include "kernel/caller.h"
#include "kernel/ioctl.h"
#include "kernel/memory.h"
#include "kernel/parcel.h"
#include "kernel/registry.h"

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

/* A reference to a page costs an atomic operation, each way. */
static long page_references;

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
		__sync_add_and_fetch(&page_references, 1);
	}
	return size;
}

void put_page(struct page *page)
{
	assert(__sync_sub_and_fetch(&page_references, 1) >= 0);
}

/* Layers come from lib/shim_memory.c, which has a limit of its own. */
atomic64_t bloom_max_bytes;

u64 bloom_memory_used(void)
{
	return 0;
}

long bloom_ioctl(struct bloom_device *device, fmode_t mode, unsigned int command, void *argument)
{
	return command == BLOOM_IOC_BATCH ? bloom_ioctl_batch(device, mode, argument) : -ENOTTY;
}

struct bloom_device *bloom_registry_open(struct inode *inode, struct file *file)
{
	return container_of(file->private_data, struct bloom_device, misc);
}

/* Nothing is mapped. */
struct bloom_map *bloom_map_create(void)
{
	return malloc(1);
}

void bloom_map_destroy(struct bloom_map *map)
{
	free(map);
}

void bloom_map_show(struct bloom_map *map, const struct bloom_table *table)
{
}

void bloom_map_release(struct bloom_map *map, struct mapped_node *node)
{
}

int bloom_map_area(struct bloom_map *map, struct file *file, struct mapped_node **node,
		   struct vm_area_struct *area)
{
	return -ENODEV;
}

/* There is one task, which has no relatives and never ends. */
static struct task_struct only_task = { .pid = (struct pid *)&only_task };
struct task_struct *current = &only_task;

bool bloom_process_exited(struct pid *process)
{
	return false;
}

bool bloom_process_killed(struct pid *process)
{
	return false;
}

bool bloom_thread_exited(struct pid *thread)
{
	return false;
}

void bloom_lineage_init(struct bloom_lineage *lineage)
{
	*lineage = (struct bloom_lineage){ { current->pid } };
}

void bloom_lineage_destroy(struct bloom_lineage *lineage)
{
}

bool bloom_lineage_has(const struct bloom_lineage *lineage, const struct pid *process)
{
	return true;
}

unsigned int bloom_lineage_distance(const struct bloom_lineage *lineage)
{
	return 0;
}

unsigned int bloom_ancestor_distance(struct pid *process)
{
	return 0;
}

/* With one process there is nobody to leave answers to, so only read-write files open. */
struct bloom_parcel *bloom_parcel_create(const struct bloom_filter *filter)
{
	return NULL;
}

struct bloom_parcel *bloom_parcel_collect(const struct bloom_filter *filter, int *err)
{
	return ERR_PTR(-ENODATA);
}

struct bloom_answers *bloom_parcel_answers(struct bloom_parcel *parcel)
{
	return NULL;
}

void bloom_parcel_leave(struct bloom_parcel *parcel, int err)
{
}

void bloom_parcel_destroy(struct bloom_parcel *parcel)
{
}
