// SPDX-License-Identifier: GPL-2.0
/* The functions that kernel.h declares, and stand-ins for the files that are not built here. */
#include <sys/mman.h>

#include "kernel/column.h"
#include "kernel/ioctl.h"
#include "kernel/items.h"
#include "kernel/mailbox.h"
#include "kernel/registry.h"
#include "kernel/turn.h"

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

/* The kernel's pages are all there from the start. */
void *vmalloc(size_t size, bool huge)
{
	void *pages;

	if (posix_memalign(&pages, huge ? PMD_SIZE : PAGE_SIZE, size))
		return NULL;
	madvise(pages, size, huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
	return memset(pages, 0, size);
}

long bloom_ioctl(struct bloom_device *device, fmode_t mode, unsigned int command, void *argument)
{
	if (command == BLOOM_IOC_BATCH)
		return bloom_ioctl_batch(device, mode, argument);
	if (command == BLOOM_IOC_COLUMN)
		return bloom_ioctl_column(device, mode, argument);
	return -ENOTTY;
}

struct bloom_device *bloom_registry_open(struct inode *inode, struct file *file)
{
	return container_of(file->private_data, struct bloom_device, misc);
}

/* With one task, nobody takes turns. */
int bloom_turn_begin(struct bloom_device *device, const struct file *file, u64 *room)
{
	return -ENOTTY;
}

struct task_struct *bloom_turn_inherit(struct bloom_device *device, const struct file *file)
{
	return NULL;
}

int bloom_turn_end(struct bloom_device *device, const struct file *file)
{
	return -ENOTTY;
}

bool bloom_turn_is_anothers(struct bloom_device *device)
{
	return false;
}

bool bloom_turn_waits_for_me(struct bloom_device *device, const struct task_struct *task)
{
	return false;
}

void bloom_turn_enqueue(struct bloom_device *device, struct bloom_waiter *writer)
{
	abort();
}

int bloom_turn_await(struct bloom_device *device, struct bloom_waiter *writer, int state)
{
	abort();
}

void __bloom_turn_dequeue(struct bloom_device *device, struct bloom_waiter *waiter)
{
	abort();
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

void bloom_map_outdate(struct bloom_map *map)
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

static struct task_struct only_task = { .signal = &(struct signal_struct){ .live = { 1 } } };
struct task_struct *current = &only_task;

/* With one process there is nobody to leave answers to, so only read-write files are opened. */
struct bloom_mailbox *bloom_mailbox_create(const struct bloom_filter *filter, struct pid *opener,
					 kuid_t user)
{
	abort();
}

int bloom_mailbox_collect(const struct bloom_filter *filter, struct bloom_answers *answers,
			 int *last)
{
	abort();
}

void bloom_mailbox_leave(struct bloom_mailbox *mailbox, struct bloom_answers *answers, int err)
{
	abort();
}
