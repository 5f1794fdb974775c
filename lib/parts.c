// SPDX-License-Identifier: GPL-2.0
/*
 * A file that is only asked. Its table starts as untouched memory, and each
 * 4 KiB part is read into its place, and checked, before its first use.
 *
 * The file is never mapped: if it were cut short, that would kill the process,
 * and bytes could change after they were checked.
 */
#include <sys/mman.h>

#include "descriptor.h"
#include "error.h"
#include "memory.h"
#include "parts.h"
#include "snapshots.h"

#define PART_BLOCKS	(BLOOM_PART / BLOOM_BLOCK_BYTES)
/* The most parts in one read: a word of the bitmap, and little enough to stay in the cache. */
#define GROUP		32
/* A layer is read whole once an eighth of it is needed: single parts cost far more each. */
#define SWEEP_SHARE	8

/**
 * struct layer_parts - the parts of one layer
 * @count: how many there are
 * @missing: how many are not in yet
 * @swept: all that could be read in bulk have been
 * @in: a bit for each that has been read and checked, and never changes again
 */
struct layer_parts {
	u32 count;
	u32 missing;
	bool swept;
	u32 *in;
};

/* Questions take no lock. Parts come in under the filter's, which has no writers. */
struct kb_parts {
	struct bloom_filter *filter;
	const struct bloom_table *table;
	unsigned long missing;	/* from all layers */
	struct layer_parts layers[BLOOM_MAX_LAYERS];
	int fd;
	struct bloom_header header;
	u8 tail[BLOOM_MAX_TAIL];
};

static int damaged(const struct kb_parts *parts, const char *how)
{
	struct bloom_why why;

	return kb_fail_why(bloom_snapshot_damaged(&why, how), parts->filter->name, &why);
}

static int read_exactly(const struct kb_parts *parts, void *bytes, size_t size, u64 offset)
{
	ssize_t got = kb_read_at(parts->fd, bytes, size, offset);

	if (got < 0)
		return kb_read_failed(got, parts->filter->name);
	if (got < size)
		return kb_fail(-EBADMSG, "%s was cut short while it was open", parts->filter->name);
	return 0;
}

static size_t tail_size(const struct kb_parts *parts)
{
	return parts->header.size - parts->header.tail_offset;
}

/* A snapshot of the same filter that is copied over the file has good checksums too. */
static int check_same_file(const struct kb_parts *parts)
{
	u8 tail[BLOOM_MAX_TAIL];
	int err = read_exactly(parts, tail, tail_size(parts), parts->header.tail_offset);

	if (!err && memcmp(tail, parts->tail, tail_size(parts)))
		return kb_fail(-EBADMSG, "%s was overwritten while it was open",
			       parts->filter->name);
	return err;
}

static bool is_in(const struct layer_parts *some, u32 part)
{
	/* Pairs with read_run(). */
	return smp_load_acquire(&some->in[part / GROUP]) >> part % GROUP & 1;
}

static bool is_whole(const struct layer_parts *some)
{
	/* Pairs with read_run(). */
	return !smp_load_acquire(&some->missing);
}

/* Read @count parts of one group, none of which is in. Those that are sound come in. */
static int read_run(struct kb_parts *parts, u32 index, u32 first, u32 count)
{
	const struct bloom_header *header = &parts->header;
	u64 offset = header->offsets[index] + (u64)first * BLOOM_PART;
	u8 *bytes = bloom_layer_block(&parts->table->layers[index], first * PART_BLOCKS);
	struct layer_parts *some = &parts->layers[index];
	u32 i, *word = &some->in[first / GROUP], sound = 0;
	__le64 sums[GROUP];
	int err;

	err = read_exactly(parts, bytes, count * BLOOM_PART, offset) ?:
	      read_exactly(parts, sums, count * sizeof(*sums),
			   bloom_part_sum_offset(header, offset)) ?:
	      check_same_file(parts);
	if (err)
		return err;
	for (i = 0; i < count; i++, offset += BLOOM_PART, bytes += BLOOM_PART)
		if (sums[i] == bloom_part_sum(header, offset, bytes))
			sound |= 1U << (first + i) % GROUP;
		else
			err = damaged(parts, "a part does not match its checksum");
	/* Whoever sees any of these sees the parts' bytes. */
	smp_store_release(word, *word | sound);
	/* As above. */
	smp_store_release(&some->missing, some->missing - hweight64(sound));
	parts->missing -= hweight64(sound);
	if (!parts->missing)
		/* As above. */
		smp_store_release(&parts->filter->fetch, NULL);
	return err;
}

/* Bring in the parts from @first to just before @end, which are of one group. */
static noinline int fetch(struct kb_parts *parts, u32 index, u32 first, u32 end)
{
	const struct layer_parts *some = &parts->layers[index];
	int err = 0;
	u32 next;

	mutex_lock(&parts->filter->lock);
	for (; first < end; first = next + 1) {
		next = first;
		while (next < end && !is_in(some, next))
			next++;
		if (next > first)
			err = read_run(parts, index, first, next - first) ?: err;
	}
	mutex_unlock(&parts->filter->lock);
	return err;
}

/* Bring in all that a question may look at in one layer. */
static int fetch_for(struct kb_parts *parts, u32 index, u64 hash)
{
	const struct bloom_table *table = parts->table;
	int err = 0;
	s64 block;
	u32 step;

	for (step = 0; !err && (block = table->kind->visit(&table->layers[index], hash, step)) >= 0;
	     step++) {
		u32 part = (u32)block / PART_BLOCKS;

		if (unlikely(!is_in(&parts->layers[index], part)))
			err = fetch(parts, index, part, part + 1);
	}
	return err;
}

/* Bring in all that a question will read, which ends at the first layer that has the item. */
int kb_parts_fetch(struct kb_parts *parts, u64 hash)
{
	const struct bloom_table *table = parts->table;
	struct bloom_view view = bloom_table_view(table, bloom_table_now(table));
	int result = 0;
	u32 age;

	for (age = 0; age < view.count && !result; age++) {
		const struct bloom_layer *layer = bloom_view_layer(&view, age);
		u32 index = bloom_view_index(&view, age);

		if (layer && !is_whole(&parts->layers[index]))
			result = fetch_for(parts, index, hash);
		if (layer && !result)
			result = table->kind->has(layer, hash);
	}
	/* ESTALE, which NFS may give, would have a batch begun again for ever. */
	return result == -ESTALE ? -EIO : min(result, 0);
}

static int advise(const struct bloom_layer *layer, int advice)
{
	return madvise(layer->blocks, kb_blocks_size(layer->shape), advice);
}

/* Read a layer in bulk. With @strict, stop at damage; without, leave that to its questions. */
static int sweep(struct kb_parts *parts, u32 index, bool strict)
{
	struct layer_parts *some = &parts->layers[index];
	u64 offset = parts->header.offsets[index];
	int err = 0;
	u32 first;

	advise(&parts->table->layers[index], MADV_HUGEPAGE);
	for (first = 0; first < some->count && !(err && strict); first += GROUP) {
		err = fetch(parts, index, first, min(first + GROUP, some->count));
		if (strict)
			kb_progress(offset + (u64)first * BLOOM_PART, parts->header.size);
	}
	WRITE_ONCE(some->swept, true);
	return err;
}

/* Whether all the parts fit in memory. */
static int check_memory(const struct kb_parts *parts, struct bloom_why *why)
{
	struct bloom_host *host = parts->table->host;

	return host->check(host, parts->header.sums_offset - BLOOM_PART, parts->filter->name, why);
}

/* Read in bulk each layer that has been, or is about to be, touched in many of its parts. */
void kb_parts_expect(struct kb_parts *parts, size_t questions)
{
	u32 index;

	for (index = 0; index < parts->table->count; index++) {
		const struct layer_parts *some = &parts->layers[index];
		u64 visits = (u64)questions * bloom_shape_probes(parts->table->layers[index].shape);
		u32 missing = READ_ONCE(some->missing);

		if (missing && some->count - missing + visits >= some->count / SWEEP_SHARE &&
		    !READ_ONCE(some->swept) && !check_memory(parts, NULL))
			sweep(parts, index, false);
	}
}

int kb_parts_read_all(struct kb_parts *parts)
{
	struct bloom_why why;
	int err = check_memory(parts, &why);
	u32 index;

	if (err)
		return kb_fail_why(err, NULL, &why);
	for (index = 0; index < parts->table->count && !err; index++)
		if (!is_whole(&parts->layers[index]))
			err = sweep(parts, index, true);
	return err;
}

/* The tail has the loads, and so gives the statistics. */
static int read_tail(struct kb_parts *parts)
{
	int err = read_exactly(parts, parts->tail, tail_size(parts), parts->header.tail_offset);
	u64 loads[BLOOM_MAX_LAYERS];
	struct bloom_why why;
	u32 index;

	if (err)
		return err;
	err = bloom_tail_read(&parts->header, parts->tail, loads, &why);
	if (err)
		return kb_fail_why(err, parts->filter->name, &why);
	for (index = 0; index < parts->table->count; index++)
		atomic64_set(&parts->table->layers[index].record->load, loads[index]);
	return 0;
}

static int list_parts(struct layer_parts *some, const struct bloom_layer *layer)
{
	some->count = kb_blocks_size(layer->shape) / BLOOM_PART;
	some->missing = some->count;
	some->in = calloc(DIV_ROUND_UP(some->count, GROUP), sizeof(*some->in));
	/* A huge page would take 2 MiB for one part. */
	advise(layer, MADV_NOHUGEPAGE);
	return some->in ? 0 : kb_no_memory();
}

static void free_parts(struct kb_parts *parts)
{
	u32 index;

	for (index = 0; index < parts->table->count; index++)
		free(parts->layers[index].in);
	free(parts);
}

/*
 * @filter's table is the empty one of @header, and is never replaced.
 * Takes over @fd, unless it fails with ERR_PTR().
 */
struct kb_parts *kb_parts_open(int fd, const struct bloom_header *header,
			       struct bloom_filter *filter)
{
	struct kb_parts *parts = malloc(sizeof(*parts));
	u32 index;
	int err;

	if (!parts)
		return ERR_PTR(kb_no_memory());
	*parts = (struct kb_parts){
		.filter = filter,
		.table = rcu_dereference_protected(filter->table, true),
		.fd = fd,
		.header = *header,
	};
	err = read_tail(parts);
	for (index = 0; index < parts->table->count && !err; index++) {
		err = list_parts(&parts->layers[index], &parts->table->layers[index]);
		parts->missing += parts->layers[index].count;
	}
	if (!err)
		return parts;
	free_parts(parts);
	return ERR_PTR(err);
}

void kb_parts_close(struct kb_parts *parts)
{
	close(parts->fd);
	free_parts(parts);
}
