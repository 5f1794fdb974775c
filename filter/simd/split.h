/* SPDX-License-Identifier: GPL-2.0 */
/* The stages from text to marks, and from marks to lines. See stages.h. */

static __always_inline void mark_piece(const struct bloom_piece piece, u8 separator, bool copies)
{
	size_t at, i;

	for (at = 0; at < piece.size; at += 64) {
		u64 found = 0;

		/* The CPU's own prefetcher stops at the end of a page. */
		if (copies)
			__builtin_prefetch(piece.next + at);
		UNROLLED(i, 64 / sizeof(u64v)) {
			size_t byte = i * sizeof(u64v);
			u64v bytes = read_text(piece.from + at + byte);

			if (copies)
				write_text(piece.to + at + byte, bytes);
			found |= marks_of(bytes, separator) << byte;
		}
		piece.marks[at / 64] = cpu_to_le64(found);
	}
}

/* Set a mark for each separator. */
static u32 mark(const struct bloom_piece *piece, u8 separator)
{
	if (piece->to)
		mark_piece(*piece, separator, true);
	else
		mark_piece(*piece, separator, false);
	return 0;
}

/*
 * List the marks in @size bytes of them. The first stands for the byte @at. Listing as many as
 * are @usual, whether or not they are there, spares a branch that could not be foreseen.
 */
static __always_inline u32 *list_each(u32 *ends, const u32 *full, const u8 *marks, u32 size, u32 at,
				      u32 usual)
{
	u32 i, j;

	for (i = 0; i < size; i += 8) {
		u64 found = get_unaligned_le64(marks + i) & (U64_MAX >> (64 - 8 * min(size, 8U)));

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
 * List the next marks in @ends: a batch of them, or up to a group more. Each lane
 * takes @width bytes of marks at a time, in which there should seldom be two.
 */
static __always_inline u32 list_marks(const struct bloom_batch *batch,
				      const struct bloom_cursor *cursor, u32 *ends, u32 width)
{
	u32 skip = cursor->scanned - cursor->marked, at = cursor->scanned - skip % 8;
	u32 step = width * LANES, *next = ends, *full = ends + batch->capacity;
	u8 *marks = (u8 *)batch->marks + skip / 8;
	const u8 *end = (u8 *)batch->marks + DIV_ROUND_UP(cursor->end - cursor->marked, 8);
	u32v lanes_at = at + LANE_NUMBERS * 8 * width;

	*marks &= U8_MAX << skip % 8;
	for (; marks < end && next < full; marks += step, at += 8 * step, lanes_at += 8 * step) {
		u32v found = widen(marks, width);
		size_t kept;

		if (any_bit(found & (found - 1))) {
			next = list_each(next, full, marks, step, at,
					 3 * min(step, 8U) / (2 * width));
		} else {
			u32v_store(next, close_up(lanes_at + only_bit(found), found, &kept));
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
		count = list_marks(batch, cursor, ends, 4);
	else if (batch->line_bytes >= 20)
		count = list_marks(batch, cursor, ends, 2);
	else
		count = list_marks(batch, cursor, ends, 1);
	count = min(count, batch->capacity);
	/* The last step may have met marks that belong to no text. */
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

	/* From the lowest byte: a line's last, its separator, and the next line's first. */
	FOR_EACH_ITEM(i, count)
		edges[i] = get_unaligned_le32(text + ends[i + 1] - 1);
	/* The first line stands in for the one after the last, and fills the group up. */
	edges[count - 1] = (edges[count - 1] & 0xff) | first;
	for (i = count; i % LANES; i++)
		edges[i] = first;

	FOR_EACH_GROUP(i, count) {
		u32v edge = u32v_load(edges + i);

		differ |= edge ^ first;
		odd |= ones_where_equal(edge & 0xff, '\r') |
		       ones_where_equal(edge >> 16 & 0xff, (u8)BLOOM_BOM[0]);
	}
	return (any_bit(odd) ? BLOOM_SPLIT_ODD : 0) |
	       (has_ops && any_bit(differ & 0xff0000) ? BLOOM_SPLIT_MIXED : 0);
}

/*
 * Fill @batch with the next whole lines, less their first byte if that is to be
 * the operation. Returns BLOOM_SPLIT_ flags.
 */
static u32 split(struct bloom_batch *batch, const struct bloom_format *format,
		 struct bloom_cursor *cursor)
{
	u32 prefix = !format->op, least = format->lines, todo;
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
	for (i = count; i % LANES; i++)
		ends[i + 1] = ends[i] + 2;

	FOR_EACH_GROUP(i, count) {
		u32v start = u32v_load(ends + i) + 1, size = u32v_load(ends + i + 1) - start;

		u32v_store(starts + i, start + prefix);
		u32v_store(lengths + i, size - prefix);
		empty |= size - least;
	}
	todo = any_negative(empty) ? BLOOM_SPLIT_ODD : 0;
	return bloom_format_trims(format) ? todo | look_at_edges(batch, ends, prefix) : todo;
}
