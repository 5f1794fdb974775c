/* SPDX-License-Identifier: GPL-2.0 */
/* The stages from text to a bitmap of its separators, and from that to lines. See stages.h. */

static __always_inline void fill_bitmap(const struct bloom_slice slice, u8 separator, bool copies)
{
	size_t at, i;

	for (at = 0; at < slice.size; at += 64) {
		u64 found = 0;

		/* The CPU's own prefetcher stops at the end of a page. */
		if (copies)
			__builtin_prefetch(slice.next + at);
		UNROLLED(i, 64 / sizeof(u64v)) {
			size_t byte = i * sizeof(u64v);
			u64v bytes = read_text(slice.from + at + byte);

			if (copies)
				write_text(slice.to + at + byte, bytes);
			found |= bytes_equal(bytes, separator) << byte;
		}
		slice.bitmap[at / 64] = cpu_to_le64(found);
	}
}

/* Fill the bitmap of @slice. A constant argument gives copying a loop of its own. */
static u32 find_separators(const struct bloom_slice *slice, u8 separator)
{
	if (slice->to)
		fill_bitmap(*slice, separator, true);
	else
		fill_bitmap(*slice, separator, false);
	return 0;
}

/*
 * Append to @ends the offset of each separator in @size bytes of @bitmap, whose first bit stands
 * for the offset @at. Stops once @full is reached, and returns the new end of the list.
 *
 * Each pass stores @usual entries and then keeps only the real ones, which spares a branch
 * that cannot be predicted. Bit 63 gives __ffs64() something to find for the surplus ones.
 */
static __always_inline u32 *list_each(u32 *ends, const u32 *full, const u8 *bitmap, u32 size,
				      u32 at, u32 usual)
{
	u32 i, j;

	for (i = 0; i < size; i += 8) {
		u64 found = get_unaligned_le64(bitmap + i) & (U64_MAX >> (64 - 8 * min(size, 8U)));

		while (found && ends < full) {
			u32 count = min_t(u32, ones_in(found), usual);

			UNROLLED(j, usual) {
				ends[j] = at + 8 * i + __ffs64(found | BIT_ULL(63));
				found &= found - 1;
			}
			ends += count;
		}
	}
	return ends;
}

/*
 * List the offsets of the next separators in @ends: a batch of them, or up to a group more.
 * Each lane takes @width bytes of the bitmap at a time, in which there should seldom be two.
 */
static __always_inline u32 list_separators(const struct bloom_batch *batch,
					   const struct bloom_cursor *cursor, u32 *ends, u32 width)
{
	u32 skip = cursor->scanned - cursor->bitmap_start, at = cursor->scanned - skip % 8;
	u32 step = width * LANES, *next = ends, *full = ends + batch->capacity;
	u8 *bits = (u8 *)batch->bitmap + skip / 8;
	const u8 *end = (u8 *)batch->bitmap + DIV_ROUND_UP(cursor->end - cursor->bitmap_start, 8);
	u32v lanes_at = at + LANE_NUMBERS * 8 * width;

	/* Clear the separators that the last batch has used. */
	*bits &= U8_MAX << skip % 8;
	for (; bits < end && next < full; bits += step, at += 8 * step, lanes_at += 8 * step) {
		u32v found = widen(bits, width);
		size_t kept;

		if (any_bit(found & (found - 1))) {
			/* Some lane has two. Expect one and a half for each lane's worth. */
			next = list_each(next, full, bits, step, at,
					 3 * min(step, 8U) / (2 * width));
		} else {
			u32v_store(next, compress(lanes_at + bit_index(found), found, &kept));
			next += kept;
		}
	}
	return next - ends;
}

/* List where the next lines end, and return how many do. */
static __always_inline u32 find_ends(const struct bloom_batch *batch, struct bloom_cursor *cursor,
				     u32 *ends)
{
	u32 count;

	/* Constant arguments give each case a loop of its own. */
	if (batch->line_bytes >= 40)
		count = list_separators(batch, cursor, ends, 4);
	else if (batch->line_bytes >= 20)
		count = list_separators(batch, cursor, ends, 2);
	else
		count = list_separators(batch, cursor, ends, 1);
	count = min(count, batch->capacity);
	/* The last step may have read bits beyond the end of the text. */
	while (count && ends[count - 1] >= cursor->end)
		count--;
	cursor->scanned = count == batch->capacity ? ends[count - 1] + 1 : cursor->end;
	return count;
}

/* Look at each line's first and last byte, to tell whether it can be taken as it stands. */
static __always_inline u32 look_at_edges(const struct bloom_batch *batch, const u32 *ends,
					 bool has_ops)
{
	const u8 *text = batch->text;
	u32 *edges = batch->scratch.edges, first = text[ends[0] + 1] << 16;
	u32v differ = u32v_of(0), odd = u32v_of(0);
	size_t i, count = batch->span.count;
	u32 todo = 0;

	/* From its low byte up, an edge has a line's last byte, its separator and the next byte. */
	FOR_EACH_ITEM(i, count)
		edges[i] = get_unaligned_le32(text + ends[i + 1] - 1);
	/* The first line stands in for the one after the last, and fills the group up. */
	edges[count - 1] = (edges[count - 1] & 0xff) | first;
	for (i = count; i % LANES; i++)
		edges[i] = first;

	FOR_EACH_GROUP(i, count) {
		u32v edge = u32v_load(edges + i);

		/* With no branch: does any line start unlike the first, or have a CR or a BOM? */
		differ |= edge ^ first;
		odd |= ones_where_equal(edge & 0xff, '\r') |
		       ones_where_equal(edge >> 16 & 0xff, (u8)BLOOM_BOM[0]);
	}
	if (any_bit(odd))
		todo |= BLOOM_SPLIT_IRREGULAR;
	if (has_ops && any_bit(differ & 0xff0000))
		todo |= BLOOM_SPLIT_MIXED;
	return todo;
}

/*
 * Fill @batch with the next whole lines, less their first byte if that is to be
 * the operation. Returns BLOOM_SPLIT_ flags.
 */
static u32 split(struct bloom_batch *batch, const struct bloom_format *format,
		 struct bloom_cursor *cursor)
{
	u32 prefix = format->op ? 0 : 1, least = format->lines ? 1 : 0, todo;
	u32 *starts = batch->start, *lengths = batch->length, *ends = batch->scratch.ends;
	size_t i, count = find_ends(batch, cursor, ends + 1);
	u32v empty = u32v_of(0);

	batch->span.count = count;
	if (!count)
		return 0;
	/* The first entry stands for the line before the batch. */
	ends[0] = cursor->line - 1;
	cursor->line = ends[count] + 1;
	batch->line_bytes = (ends[count] - ends[0]) / (u32)count;
	/* Fill the last group with lines of one byte, which do not count as empty. */
	for (i = count; i % LANES; i++)
		ends[i + 1] = ends[i] + 2;

	FOR_EACH_GROUP(i, count) {
		u32v start = u32v_load(ends + i) + 1, size = u32v_load(ends + i + 1) - start;

		u32v_store(starts + i, start + prefix);
		u32v_store(lengths + i, size - prefix);
		/* This sets the sign bit for a line that is shorter than the least. */
		empty |= size - least;
	}
	todo = any_negative(empty) ? BLOOM_SPLIT_IRREGULAR : 0;
	return bloom_format_trims(format) ? todo | look_at_edges(batch, ends, prefix) : todo;
}
