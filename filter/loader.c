// SPDX-License-Identifier: GPL-2.0
/*
 * The loader: from a snapshot's bytes, however they are cut up, to a table. It gathers them
 * into pieces (the header, some blocks, some checksums, the tail), and checks each piece once
 * it is whole. The table is not handed out before the last checksum has passed.
 */
#include "snapshot.h"

/*
 * With no @alloc, the snapshot is only checked. @expected is the size of what will
 * come, or 0 if that is not known. Returns NULL for want of memory.
 */
struct bloom_loader *bloom_loader_create(struct bloom_allocator *alloc, u64 expected)
{
	struct bloom_loader *loader = kzalloc(sizeof(*loader), GFP_KERNEL_ACCOUNT);

	if (!loader)
		return NULL;
	loader->buffer = kvmalloc(alloc ? BLOOM_PART : BLOOM_PIECE, GFP_KERNEL_ACCOUNT);
	if (!loader->buffer) {
		kfree(loader);
		return NULL;
	}
	loader->expected = expected;
	loader->alloc = alloc;
	loader->piece = loader->buffer;
	/* Start with one byte; bloom_header_read() then says how many more it needs. */
	loader->piece_size = 1;
	xxh64_reset(&loader->found, 0);
	xxh64_reset(&loader->stated, 0);
	return loader;
}

void bloom_loader_destroy(struct bloom_loader *loader)
{
	if (loader->table)
		bloom_table_put(loader->table);
	kvfree(loader->sums);
	kvfree(loader->buffer);
	kfree(loader);
}

/* The header has passed: make room for the blocks. */
static int begin_table(struct bloom_loader *loader)
{
	const struct bloom_header *header = &loader->header;
	struct bloom_table *table;
	int err;

	if (header->version == 1)
		xxh64_update(&loader->found, loader->piece, loader->piece_size - sizeof(__le64));
	if (loader->expected) {
		err = bloom_header_check_size(header, loader->expected, &loader->why);
		if (err)
			return err;
	}
	if (loader->alloc) {
		table = bloom_table_like(loader->alloc, &header->state, "the snapshot",
					 &loader->why);
		if (IS_ERR(table))
			return PTR_ERR(table);
		loader->table = table;
	}
	if (header->version < 3)
		return 0;
	loader->sums = kvmalloc(bloom_largest_sums(header), GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!loader->sums)
		return bloom_refuse(&loader->why, -ENOMEM, "there is no memory for the checksums");
	return 0;
}

/* Count a piece of a layer's blocks, and work out its checksums, to be compared later. */
static int check_blocks(struct bloom_loader *loader, u64 offset)
{
	const struct bloom_header *header = &loader->header;
	const struct bloom_kind *kind = bloom_kinds[header->state.sizing.kind];
	u64 at = offset - header->offsets[loader->layer];
	u64 left = bloom_shape_bytes(header->state.layers[loader->layer].shape) - at;
	size_t i, size = loader->piece_size, used = min_t(u64, size, left);

	if (memchr_inv(loader->piece + used, 0, size - used))
		return bloom_snapshot_damaged(&loader->why, "a layer's padding is not zero");
	if (header->version == 1)
		xxh64_update(&loader->found, loader->piece, size);
	for (i = 0; header->version > 1 && i < size; i += BLOOM_PART) {
		__le64 sum = bloom_part_sum(header->version, header->seed, offset + i,
					    loader->piece + i);

		if (loader->sums)
			loader->sums[(at + i) / BLOOM_PART] = sum;
		else
			xxh64_update(&loader->found, &sum, sizeof(sum));
	}
	loader->loads[loader->layer] += kind->count(loader->piece, used / BLOOM_BLOCK_BYTES);
	if (at + size == bloom_layer_size(header, loader->layer))
		loader->layer++;
	return 0;
}

static int mismatch(struct bloom_loader *loader)
{
	return bloom_snapshot_damaged(&loader->why, "its blocks do not match their checksums");
}

/*
 * Before version 3, the checksums come after all layers. To spare keeping them all, compare
 * a hash of those that were worked out with a hash of those that are stated.
 */
static int check_old_sums(struct bloom_loader *loader)
{
	u64 stated = get_unaligned_le64(loader->piece);

	if (loader->header.version > 1) {
		xxh64_update(&loader->stated, loader->piece, loader->piece_size);
		stated = xxh64_digest(&loader->stated);
	}
	if (loader->done < loader->header.tail_offset || stated == xxh64_digest(&loader->found))
		return 0;
	return mismatch(loader);
}

/* Check a piece of the checksums of the layer that has just ended. Their padding must be 0. */
static int check_sums(struct bloom_loader *loader, u64 offset)
{
	const struct bloom_header *header = &loader->header;
	u32 layer = loader->layer - 1;
	u64 parts = bloom_shape_parts(header->state.layers[layer].shape);
	u64 part = (offset - header->sums[layer]) / sizeof(__le64);
	const __le64 *stated = (const __le64 *)loader->piece;

	for (; stated < (const __le64 *)(loader->piece + loader->piece_size); stated++, part++) {
		__le64 mark = bloom_part_mark(header->version, header->seed,
					      header->offsets[layer] + part * BLOOM_PART);

		if (*stated == (part < parts ? loader->sums[part] : 0))
			continue;
		if (part >= parts || !bloom_part_is_excused(header->use, *stated, mark))
			return mismatch(loader);
		loader->unchecked++;
	}
	return 0;
}

static int check_writers_page(struct bloom_loader *loader)
{
	if ((loader->header.use & BLOOM_IN_USE) || !memchr_inv(loader->piece, 0, BLOOM_PART))
		return 0;
	return bloom_snapshot_damaged(&loader->why, "the part after its header is not zero");
}

static bool is_in_blocks(const struct bloom_loader *loader, u64 offset)
{
	return loader->layer < loader->header.state.count &&
	       offset >= loader->header.offsets[loader->layer];
}

static int check_tail(struct bloom_loader *loader)
{
	u64 loads[BLOOM_MAX_LAYERS];
	int err = bloom_tail_read(&loader->header, loader->piece, loads, &loader->why);

	if (!err && memcmp(loads, loader->loads, loader->header.state.count * sizeof(*loads)))
		return bloom_snapshot_damaged(&loader->why, "its tail does not match its blocks");
	return err;
}

/* Choose the size of the next piece, and where it goes. Blocks go straight into the table. */
static void next_piece(struct bloom_loader *loader)
{
	const struct bloom_header *header = &loader->header;
	u64 end = loader->done < header->tail_offset ? header->tail_offset : header->size;
	size_t most = BLOOM_PART;

	loader->piece = loader->buffer;
	if (is_in_blocks(loader, loader->done)) {
		end = header->offsets[loader->layer] + bloom_layer_size(header, loader->layer);
		most = BLOOM_PIECE;
		if (loader->table)
			loader->piece = loader->table->layers[loader->layer].blocks +
					(loader->done - header->offsets[loader->layer]);
	}
	loader->piece_size = min_t(u64, end - loader->done, most);
	loader->piece_done = 0;
}

static int check_piece(struct bloom_loader *loader)
{
	struct bloom_header *header = &loader->header;
	u64 offset = loader->done - loader->piece_size;
	int result;

	if (!header->size) {
		result = bloom_header_read(header, loader->piece, loader->piece_size, &loader->why);
		if (result > 0) {
			loader->piece_size = result;
			return 0;
		}
		if (!result)
			result = begin_table(loader);
	} else if (is_in_blocks(loader, offset)) {
		result = check_blocks(loader, offset);
	} else if (offset >= header->tail_offset) {
		result = check_tail(loader);
	} else if (header->version < 3) {
		result = check_old_sums(loader);
	} else if (loader->layer == 0) {
		result = check_writers_page(loader);
	} else {
		result = check_sums(loader, offset);
	}
	if (!result)
		next_piece(loader);
	return result;
}

/* Where to put the next bytes, and through *@size how many at most. That is never 0. */
void *bloom_loader_space(struct bloom_loader *loader, size_t *size)
{
	/* After an error or the end, one byte is enough to refuse. A file in use may have more. */
	if (loader->err || !loader->piece_size) {
		*size = loader->header.use & BLOOM_IN_USE ? BLOOM_PART : 1;
		return loader->buffer;
	}
	*size = loader->piece_size - loader->piece_done;
	return loader->piece + loader->piece_done;
}

/* Take @size bytes that were put there. bloom_loader_finish() explains an error. */
int bloom_loader_take(struct bloom_loader *loader, size_t size)
{
	if (loader->err || !size)
		return loader->err;
	loader->done += size;
	loader->piece_done += size;
	if (!loader->piece_size)
		loader->err = bloom_header_check_size(&loader->header, loader->done, &loader->why);
	else if (loader->piece_done == loader->piece_size)
		loader->err = check_piece(loader);
	return loader->err;
}

static int check_whole(struct bloom_loader *loader)
{
	struct bloom_header *header = &loader->header;
	int result;

	if (header->size)
		return bloom_header_check_size(header, loader->done, &loader->why);
	result = bloom_header_read(header, loader->piece, loader->piece_done, &loader->why);
	return result < 0 ? result : bloom_header_cut_short(loader->done, &loader->why);
}

/* Hand over the table, once only. Returns NULL if the snapshot was only checked, or ERR_PTR(). */
struct bloom_table *bloom_loader_finish(struct bloom_loader *loader, struct bloom_why *why)
{
	struct bloom_table *table = loader->table;
	u32 i;

	if (!loader->err)
		loader->err = check_whole(loader);
	if (loader->err) {
		*why = loader->why;
		return ERR_PTR(loader->err);
	}
	for (i = 0; table && i < table->count; i++)
		atomic64_set(&table->state->layers[i].load, loader->loads[i]);
	loader->table = NULL;
	loader->err = bloom_refuse(&loader->why, -EALREADY, "the snapshot has been used");
	return table;
}
