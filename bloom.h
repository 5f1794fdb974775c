/* SPDX-License-Identifier: GPL-2.0 */
/* The API for other kernel code. */
#ifndef BLOOM_H
#define BLOOM_H

#include <linux/types.h>

#include "include/uapi/linux/bloom.h"

struct bloom_filter;

/**
 * bloom_get() - look a filter up, and keep it from being removed
 * @name: its name, or "" for the default filter
 *
 * Context: Any.
 * Return: the filter, to be given back with bloom_put(), or %NULL.
 */
struct bloom_filter *bloom_get(const char *name);

/**
 * bloom_put() - give a filter back
 * @filter: from bloom_get()
 *
 * Context: Any.
 */
void bloom_put(struct bloom_filter *filter);

/**
 * bloom_ask() - ask for an item
 * @filter: from bloom_get()
 * @item: any bytes
 * @size: how many
 *
 * Context: Any. Takes no lock.
 * Return: %true if the item was probably added, %false if it certainly was not.
 * A suspended filter is certain of nothing, and gives %true.
 */
bool bloom_ask(struct bloom_filter *filter, const void *item, size_t size);

/**
 * bloom_add() - add an item
 * @filter: from bloom_get()
 * @item: any bytes
 * @size: how many, up to %BLOOM_MAX_ITEM
 *
 * Context: May sleep, and waits while another thread has the filter's turn.
 * Return: 0, -EMSGSIZE, -EROFS if the filter is sealed, -ENOMEDIUM if it is
 * suspended, -ENOSPC if it is full and its p was stated, or -EINTR if the
 * calling task is being killed.
 */
int bloom_add(struct bloom_filter *filter, const void *item, size_t size);

/**
 * bloom_claim() - ask for an item, and add it if it is new, in one step
 * @filter: from bloom_get()
 * @item: any bytes
 * @size: how many, up to %BLOOM_MAX_ITEM
 *
 * Context: May sleep, and waits while another thread has the filter's turn.
 * Return: 0 if the item is new, 1 if it was probably added before, an error of
 * bloom_add(), or -ENOSPC if no p was stated and the rate is above 1e-6.
 */
int bloom_claim(struct bloom_filter *filter, const void *item, size_t size);

/**
 * bloom_delete() - delete an item, if it is there
 * @filter: from bloom_get()
 * @item: any bytes
 * @size: how many, up to %BLOOM_MAX_ITEM
 *
 * Context: May sleep, and waits while another thread has the filter's turn.
 * Return: 0, -EOPNOTSUPP unless the filter is of kind=fingerprint, or an error
 * of bloom_add() other than -ENOSPC.
 */
int bloom_delete(struct bloom_filter *filter, const void *item, size_t size);

/**
 * bloom_add_atomic() - bloom_add() for a caller that cannot sleep
 * @filter: from bloom_get()
 * @item: any bytes
 * @size: how many, up to %BLOOM_MAX_ITEM
 *
 * Context: Any, NMI too. It heeds no turn, and never waits for a task that may sleep.
 * Return: as bloom_add(), but never -EINTR. It is -EPERM unless the filter allows BPF.
 * With -EBUSY it has interrupted a writer, or met a clear or a merge; with -EAGAIN it has
 * outrun the preparing of the next layer. Those two change nothing, and may be tried again.
 */
int bloom_add_atomic(struct bloom_filter *filter, const void *item, size_t size);

/**
 * bloom_claim_atomic() - bloom_claim() for a caller that cannot sleep
 * @filter: from bloom_get()
 * @item: any bytes
 * @size: how many, up to %BLOOM_MAX_ITEM
 *
 * Context: As for bloom_add_atomic().
 * Return: as bloom_claim(), or an error of bloom_add_atomic().
 */
int bloom_claim_atomic(struct bloom_filter *filter, const void *item, size_t size);

/**
 * bloom_delete_atomic() - bloom_delete() for a caller that cannot sleep
 * @filter: from bloom_get()
 * @item: any bytes
 * @size: how many, up to %BLOOM_MAX_ITEM
 *
 * Context: As for bloom_add_atomic().
 * Return: as bloom_delete(), or an error of bloom_add_atomic().
 */
int bloom_delete_atomic(struct bloom_filter *filter, const void *item, size_t size);

/**
 * bpf_bloom_ask() - ask for an item, from a BPF program
 * @name: the filter's name, or "" for the default filter
 * @name__sz: the size of @name, with or without a NUL
 * @item: any bytes
 * @item__sz: how many
 *
 * Return: 1 or 0, as bloom_ask(), -ENOENT if no filter has that name, -ENOMEDIUM
 * if it is suspended, -EINVAL for a %NULL pointer, or -EMSGSIZE.
 */
int bpf_bloom_ask(const char *name, u32 name__sz, const void *item, u32 item__sz);

/**
 * bpf_bloom_add() - bloom_add_atomic() for a BPF program
 * @name: as for bpf_bloom_ask()
 * @name__sz: its size
 * @item: any bytes
 * @item__sz: how many
 *
 * Return: as bloom_add_atomic(), -ENOENT if no filter has that name, or -EINVAL for %NULL.
 */
int bpf_bloom_add(const char *name, u32 name__sz, const void *item, u32 item__sz);

/**
 * bpf_bloom_claim() - bloom_claim_atomic() for a BPF program
 * @name: as for bpf_bloom_ask()
 * @name__sz: its size
 * @item: any bytes
 * @item__sz: how many
 *
 * Return: as bloom_claim_atomic(), -ENOENT if no filter has that name, or -EINVAL for %NULL.
 */
int bpf_bloom_claim(const char *name, u32 name__sz, const void *item, u32 item__sz);

/**
 * bpf_bloom_delete() - bloom_delete_atomic() for a BPF program
 * @name: as for bpf_bloom_ask()
 * @name__sz: its size
 * @item: any bytes
 * @item__sz: how many
 *
 * Return: as bloom_delete_atomic(), -ENOENT if no filter has that name, or -EINVAL for %NULL.
 */
int bpf_bloom_delete(const char *name, u32 name__sz, const void *item, u32 item__sz);

#endif /* BLOOM_H */
