/* SPDX-License-Identifier: GPL-2.0 */
/* The stages from bytes to marks, and from marks to items. See bloom_stages.h. */

bool STAGE(scan)(const struct bloom_piece *piece, u8 separator)
{
	const u8 *from = piece->from, *next = piece->next;
	size_t at, i, size = piece->size;
	__le64 *marks = piece->marks;
	u8 *to = piece->to;

	for (at = 0; at < size; at += 64) {
		u64 found = 0;

		/* The CPU's own prefetcher stops at the end of a page. */
		__builtin_prefetch(next + at);
		UNROLLED(i, 64 / BYTES_AT_ONCE) {
			size_t byte = i * BYTES_AT_ONCE;

			found |= copy_and_mark(to + at + byte, from + at + byte, separator) << byte;
		}
		*marks++ = cpu_to_le64(found);
	}
	return true;
}

/* Note the marks in @size bytes of them, one by one. The first stands for the byte @at. */
static __always_inline u32 *note_each(u32 *ends, const u32 *full, const u8 *marks, u32 size, u32 at)
{
	u32 i;

	for (i = 0; i < size; i += 8) {
		u64 found = get_unaligned_le64(marks + i) & (U64_MAX >> (64 - 8 * min(size, 8U)));

		for (; found && ends < full; found &= found - 1)
			*ends++ = at + 8 * i + __ffs64(found);
	}
	return ends;
}

/*
 * Note the next @most marks, or up to a group more. Each lane takes @width
 * bytes of them at a time, in which there should seldom be two.
 */
static __always_inline u32 note_marks(const struct bloom_cursor *cursor, u32 *ends, u32 most,
				      u32 width)
{
	u32 skip = cursor->scanned - cursor->marked, at = cursor->scanned - skip % 8;
	u32 step = width * ITEMS_AT_ONCE, *next = ends, *full = ends + most;
	u8 *marks = (u8 *)cursor->marks + skip / 8;
	const u8 *end = (u8 *)cursor->marks + DIV_ROUND_UP(cursor->end - cursor->marked, 8);
	u32v lanes_at = at + LANE_NUMBERS * 8 * width;

	*marks &= U8_MAX << skip % 8;
#pragma GCC unroll 2
	for (; marks < end; marks += step, at += 8 * step, lanes_at += 8 * step) {
		u32v found = widen(marks, width);
		size_t kept;

		if (unlikely(any_bit(found & (found - 1)))) {
			next = note_each(next, full, marks, step, at);
		} else {
			u32v_store(next, close_up(lanes_at + only_bit(found), found, &kept));
			next += kept;
		}
		if (unlikely(next >= full))
			break;
	}
	return next - ends;
}

/* Note where the next lines end, and return how many do. */
static __always_inline u32 find_ends(const struct bloom_batch *batch, struct bloom_cursor *cursor,
				     u32 *ends)
{
	u32 count, most = batch->capacity, usual = batch->line_bytes;

	/* Constant arguments give each case a loop of its own. */
	count = usual >= 40 ? note_marks(cursor, ends, most, 4) :
		usual >= 20 ? note_marks(cursor, ends, most, 2) : note_marks(cursor, ends, most, 1);
	count = min(count, most);
	/* The last step may have met marks that belong to no text. */
	while (count && ends[count - 1] >= cursor->end)
		count--;
	cursor->scanned = count == most ? ends[count - 1] + 1 : cursor->end;
	return count;
}

/* Note each line's first byte. Returns true if they are all operations. */
static __always_inline bool note_ops(u8 *ops, const u32 *around, u32 count)
{
	u32v unknown = u32v_of(0);
	size_t i;

	FOR_EACH_GROUP(i, count) {
		u32v op = u32v_load(around + i) >> 16 & 0xff;

		store_low_bytes(ops + i, op);
		/* A question and a claim are neighbours in ASCII. */
		unknown |= lesser(op ^ BLOOM_ADD, (op - BLOOM_ASK) >> 1);
	}
	return !any_bit(unknown);
}

/*
 * Fill @batch with the next whole lines, and make its op BLOOM_MIXED if they
 * start with different ones. Returns false if that leaves some to be sorted
 * out: lines that are to be skipped, or that differ and are not all operations.
 */
bool STAGE(split)(struct bloom_batch *batch, const struct bloom_format *format,
		  struct bloom_cursor *cursor)
{
	u32 prefix = format->op == BLOOM_MIXED, first = batch->text[cursor->line] << 16;
	u32 lines = format->lines, dropped = bloom_format_drops_cr(format) ? '\r' : U32_MAX;
	/* Entry 0 of each stands for the line before the first. */
	u32 *ends = batch->hash[0], *around = batch->hash[1];
	u32 *starts = batch->start, *lengths = batch->length;
	u32v ops = u32v_of(0), empty = u32v_of(0);
	size_t i, count = find_ends(batch, cursor, ends + 1);
	const u8 *text = batch->text;

	ends[0] = cursor->line - 1;
	around[0] = first;
	batch->count = count;
	cursor->line = ends[count] + 1;
	if (count)
		batch->line_bytes = (ends[count] - ends[0]) / (u32)count;

	/* From the lowest: a line's last byte, its separator, the next line's first. */
	FOR_EACH_ITEM(i, count)
		around[i + 1] = get_unaligned_le32(text + ends[i + 1] - 1);
	/* Fill the last group up with lines like the first. */
	around[count] = (around[count] & 0xff) | first;
	for (i = count + 1; i < count + ITEMS_AT_ONCE; i++) {
		ends[i] = ends[i - 1] + 2;
		around[i] = first;
	}

	FOR_EACH_GROUP(i, count) {
		u32v start = u32v_load(ends + i) + 1 + prefix;
		u32v cr = ones_where_equal(u32v_load(around + i + 1) & 0xff, dropped);
		u32v length = u32v_load(ends + i + 1) + cr - start;

		u32v_store(starts + i, start);
		u32v_store(lengths + i, length);
		ops |= u32v_load(around + i) ^ first;
		empty |= length + prefix - lines;
	}
	if (any_negative(empty))
		return false;
	if (!prefix || !any_bit(ops & 0xff0000))
		return true;
	batch->op = BLOOM_MIXED;
	return note_ops(batch->ops, around, count);
}
