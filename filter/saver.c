// SPDX-License-Identifier: GPL-2.0
/*
 * The saver: from a table to a snapshot's bytes, a piece at a time. Writers carry on
 * meanwhile. No item ever moves, so each that is there for the whole save is saved.
 */
#include "snapshot.h"

/* Pins @table, which must have no writer during this call. Returns NULL for want of memory. */
struct bloom_saver *bloom_saver_create(struct bloom_table *table)
{
	struct bloom_saver *saver = kzalloc(sizeof(*saver), GFP_KERNEL_ACCOUNT);
	struct bloom_header *header;

	if (!saver)
		return NULL;
	refcount_inc(&table->users);
	saver->table = table;
	saver->piece = kvmalloc(BLOOM_PIECE, GFP_KERNEL_ACCOUNT);
	if (!saver->piece)
		goto destroy;
	header = &saver->header;
	bloom_header_take(header, table);
	bloom_header_write(header, saver->piece);
	saver->sums = kvmalloc(bloom_largest_sums(header), GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (saver->sums)
		return saver;
destroy:
	bloom_saver_destroy(saver);
	return NULL;
}

void bloom_saver_destroy(struct bloom_saver *saver)
{
	bloom_table_put(saver->table);
	kvfree(saver->sums);
	kvfree(saver->piece);
	kfree(saver);
}

/* Writers may change the blocks, so copy them first, and checksum and count only the copy. */
static size_t copy_blocks(struct bloom_saver *saver)
{
	const struct bloom_header *header = &saver->header;
	const struct bloom_layer *layer = &saver->table->layers[saver->layer];
	size_t i, at = saver->done - header->offsets[saver->layer];
	size_t size = min_t(u64, header->sums[saver->layer] - saver->done, BLOOM_PIECE);

	if (!at)
		memset(saver->sums, 0, bloom_sums_size(layer->shape));
	/* The layer's memory has zeros after its blocks, as far as the snapshot does. */
	data_race(memcpy(saver->piece, READ_ONCE(layer->blocks) + at, size));
	saver->loads[saver->layer] += saver->table->kind->count(saver->piece,
								size / BLOOM_BLOCK_BYTES);
	for (i = 0; i < size; i += BLOOM_PART)
		saver->sums[(at + i) / BLOOM_PART] = bloom_part_sum(header->version, header->seed,
								    saver->done + i,
								    saver->piece + i);
	return size;
}

/* The next *@size bytes, which stay valid until the next call. At the end, *@size is 0. */
const void *bloom_saver_next(struct bloom_saver *saver, size_t *size)
{
	const struct bloom_header *header = &saver->header;
	const u8 *bytes = saver->piece;

	if (!saver->done) {
		*size = header->offsets[0];
		memset(saver->piece, 0, *size);
		/* Encode the header again, as the caller may have set header.changes since. */
		bloom_header_write(&saver->header, saver->piece);
	} else if (saver->done < header->tail_offset && saver->done < header->sums[saver->layer]) {
		*size = copy_blocks(saver);
	} else if (saver->done < header->tail_offset) {
		u64 at = saver->done - header->sums[saver->layer];
		u64 left = bloom_sums_size(header->state.layers[saver->layer].shape) - at;

		bytes = (u8 *)saver->sums + at;
		*size = min_t(u64, left, BLOOM_PIECE);
		if (*size == left)
			saver->layer++;
	} else {
		bloom_tail_write(header, saver->loads, saver->piece);
		*size = header->size - saver->done;
	}
	saver->done += *size;
	return bytes;
}
