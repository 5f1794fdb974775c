/* SPDX-License-Identifier: GPL-2.0 */
/* The first stage, from text to items. See bloom_stages.h. */

/*
 * Note where lines end, in @ends, and the bytes around each end, in @around:
 * from the lowest, the line's last byte, the separator, the next line's first.
 */
static __always_inline u32 find_ends(const struct bloom_batch *batch, u8 separator,
				     struct bloom_cursor *cursor, u32 *ends, u32 *around)
{
	u32 most = batch->capacity, usual = batch->ends_in_64;
	size_t at, count = 0, end = cursor->end;
	const u8 *text = batch->text;

	for (at = cursor->scanned; at < end && count < most; at += 64) {
		u64 found = match_bytes(text + at, separator, end - at);
		size_t i = count, enough;

		if (unlikely(end - at < 64))
			found &= BIT_ULL(end - at) - 1;
		enough = count + usual;
		count += count_bits(found);
		/* Writing a few ends too many costs less than a branch that cannot be foreseen. */
		do {
			u32 n;

			UNROLLED(n, 2) {
				size_t offset = at + first_bit(found);

				ends[i] = offset;
				around[i++] = get_unaligned_le32(text + offset - 1);
				found &= found - 1;
			}
		} while (i < enough || found);
	}
	count = min_t(u32, count, most);
	cursor->scanned = count == most ? ends[count - 1] + 1 : end;
	return count;
}

/* Negative in each lane that is not 0, for values below 2^31. */
#define unless_0(value)	(0 - (value))

/* Note each line's first byte. Returns true if they are all operations. */
static __always_inline bool note_ops(u8 *ops, const u32 *around, u32 count)
{
	u32v unknown = u32v_of(0);
	u32 i;

	for (i = 0; i < count; i += ITEMS_AT_ONCE) {
		u32v op = u32v_load(around + i) >> 16 & 0xff;

		store_low_bytes(ops + i, op);
		unknown |= unless_0(op ^ BLOOM_ADD) & unless_0(op ^ BLOOM_ASK) &
			   unless_0(op ^ BLOOM_CLAIM);
	}
	return !any_negative(unknown);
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
	u32 lines = format->lines, drop_cr = bloom_format_drops_cr(format);
	/* Entry 0 of each stands for the line before the first. */
	u32 *ends = batch->hash[0], *around = batch->hash[1];
	u32 *starts = batch->start, *lengths = batch->length;
	u32v ops = u32v_of(0), empty = u32v_of(0);
	size_t i, count = find_ends(batch, format->separator, cursor, ends + 1, around + 1);

	ends[0] = cursor->line - 1;
	around[0] = first;
	batch->count = count;
	cursor->line = ends[count] + 1;
	batch->ends_in_64 = count < 64 ? 0 : (u32)count * 64 / (ends[count] - ends[0]) + 1;

	/* Fill the last group up with lines like the first. */
	around[count] = (around[count] & 0xff) | first;
	for (i = count + 1; i < count + ITEMS_AT_ONCE; i++) {
		ends[i] = ends[i - 1] + 2;
		around[i] = first;
	}

	for (i = 0; i < count; i += ITEMS_AT_ONCE) {
		u32v start = u32v_load(ends + i) + 1 + prefix;
		u32v cr = (((u32v_load(around + i + 1) & 0xff) ^ '\r') - 1) >> 31;
		u32v length = u32v_load(ends + i + 1) - (cr & drop_cr) - start;

		u32v_store(starts + i, start);
		u32v_store(lengths + i, length);
		ops |= u32v_load(around + i) ^ first;
		empty |= length + prefix - lines;
	}
	if (any_negative(empty))
		return false;
	if (!prefix || !any_negative(unless_0(ops & 0xff0000)))
		return true;
	batch->op = BLOOM_MIXED;
	return note_ops(batch->ops, around, count);
}
