/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The stages of a batch, written once for any vector width. The file that
 * includes this one supplies:
 *
 *	STAGE(name)		the name that a stage gets
 *	u32v, ITEMS_AT_ONCE	a 32-bit value for each of some items
 *	u64v, WORDS_AT_ONCE	some words of a block
 *
 * and the few operations on them that C has no operator for.
 *
 * The hash and the bits that it selects are part of the snapshot format.
 */

/* ---- Text to items ---- */

/*
 * Note where lines end, in @ends, and the bytes around each end, in @around:
 * from the lowest, the line's last byte, the separator, the next line's first.
 */
static __always_inline u32 find_ends(const u8 *text, u8 separator, struct bloom_cursor *cursor,
				     u32 most, u32 *ends, u32 *around)
{
	u32 at, count = 0, end = cursor->end;

	for (at = cursor->scanned; at < end && count < most; at += 64) {
		u64 found = match_64_bytes(text + at, separator);
		u32 i = count;

		if (unlikely(end - at < 64))
			found &= BIT_ULL(end - at) - 1;
		count += count_bits(found);
		/* Writing a few ends too many costs less than a branch for each. */
		do {
			u32 n;

#pragma GCC unroll 4
			for (n = 0; n < ENDS_AT_ONCE; n++, i++, found &= found - 1) {
				u32 offset = at + first_bit(found);

				ends[i] = offset;
				around[i] = get_unaligned_le32(text + offset - 1);
			}
		} while (found);
	}
	count = min(count, most);
	cursor->scanned = count == most ? ends[count - 1] + 1 : end;
	return count;
}

/*
 * Fill @batch with the next whole lines. Returns true if they are plain: all
 * start with the same byte, where that is their operation, and none is empty.
 */
bool STAGE(split)(struct bloom_batch *batch, const struct bloom_format *format,
		  struct bloom_cursor *cursor)
{
	/* Entry 0 of each stands for the line before the first. */
	u32 *ends = (u32 *)batch->hash, *around = ends + batch->capacity + BLOOM_BATCH_SLACK;
	u32 prefix = format->op == BLOOM_MIXED, first = batch->text[cursor->line] << 16;
	u32 lines = format->lines, drop_cr = bloom_format_drops_cr(format);
	u32 *starts = batch->start, *lengths = batch->length;
	u32v ops = u32v_of(0), empty = u32v_of(0);
	u32 i, count;

	count = find_ends(batch->text, format->separator, cursor, batch->capacity, ends + 1,
			  around + 1);
	ends[0] = cursor->line - 1;
	around[0] = first;
	batch->count = count;
	cursor->line = ends[count] + 1;

	/* Fill the last group up with lines that are plain. */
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
	return !any_negative(empty) && !(prefix && any_negative(0 - (ops & 0xff0000)));
}

/* ---- Items to hashes ---- */

/* The low bytes of @word, as many as @bytes says, which is 0 or more. */
static __always_inline u32v keep_bytes(u32v word, u32v bytes)
{
	return word & ~ones_from(bytes << 3);
}

/*
 * The kernel's jhash(), on a group of items, and keeping 64 bits of its state.
 * With a seed below 2^32, the high half of the result is jhash()'s own.
 *
 * jhash() starts from the sum of seed and length, and adds the item to that,
 * so an item can cancel its length. Hence the length goes in again at the end.
 */
static __always_inline void jhash_group(const u8 *text, const u32 *start, u32v length, u64 seed,
					bool padded, u64 *hash)
{
	u32v a = length + (JHASH_INITVAL + lower_32_bits(seed)), b = a, c = a + upper_32_bits(seed);
	u32v left = length, x, y, z;

	for (; !any_negative(left - 13); left -= 12, text += 12) {
		load_12_bytes(text, start, left, true, &x, &y, &z);
		a += x;
		b += y;
		c += z;
		__jhash_mix(a, b, c);
	}
	/* From here on some items have ended. Their lanes add 0, and skip the mix. */
	for (;; text += 12) {
		load_12_bytes(text, start, left, padded, &x, &y, &z);
		a += keep_bytes(x, left);
		b += keep_bytes(y, minus_or_0(left, 4));
		c += keep_bytes(z, minus_or_0(left, 8));
		if (ITEMS_AT_ONCE == 1 || !any_negative(12 - left))
			break;
		x = a;
		y = b;
		z = c;
		__jhash_mix(x, y, z);
		a = where_negative(12 - left, x, a);
		b = where_negative(12 - left, y, b);
		c = where_negative(12 - left, z, c);
		left = minus_or_0(left, 12);
	}
	__jhash_final(a, b, c);
	store_halves(hash, c, b + length);
}

/* Hash a padded batch. Returns true if it left out items that are too long for a lane. */
bool STAGE(jhash)(struct bloom_batch *batch, u64 seed)
{
	const u32 *start = batch->start, *lengths = batch->length;
	const u8 *text = batch->text;
	u32v skipped = u32v_of(0);
	u32 i, count = batch->count;
	u64 *hash = batch->hash;

	for (i = count; i % ITEMS_AT_ONCE; i++) {
		batch->start[i] = 0;
		batch->length[i] = 0;
	}
	for (i = 0; i < count; i += ITEMS_AT_ONCE) {
		u32v length = u32v_load(lengths + i), spare = BLOOM_LANE_BYTES - length;

		skipped |= spare;
		jhash_group(text, start + i, where_negative(spare, u32v_of(0), length), seed, true,
			    hash + i);
	}
	return any_negative(skipped);
}

/* ---- Hashes to bits ---- */

#define PARTS		(BLOOM_LANES / WORDS_AT_ONCE)
#define PREFETCH_AHEAD	24
/* Below this, an array stays in a core's own cache. */
#define PREFETCH_BLOCKS	(SZ_256K / BLOOM_BLOCK_BYTES)

static __always_inline u64 *block_of(u64 *words, u32 blocks, const struct bloom_probe *probe,
				     u64 hash)
{
	return words + bloom_scale_to(hash * probe->block_salt, blocks) * BLOOM_LANES;
}

/*
 * An item's bits in one part of its block. The top 4 bits of the salted hash
 * choose which words get a bit, and the 48 below say where in each word.
 */
static __always_inline u64v bits_of(const struct bloom_probe *probe, u64 hash, u32 part)
{
	static const u64 shifts[BLOOM_LANES] = { 12, 18, 24, 30, 36, 42, 48, 54 };
	u64 choice = hash * probe->bits_salt;

	return u64v_load(probe->lanes[choice >> 60] + part * WORDS_AT_ONCE) <<
	       (u64v_of(choice) >> u64v_load(shifts + part * WORDS_AT_ONCE) & 63);
}

/* Keep those of @count items, the first ones or those @among, that pass one probe. */
static __always_inline u32 sift_once(const struct bloom_array *array, struct bloom_probe probe,
				     const u64 *hash, const u16 *among, u32 count, u16 *found)
{
	u32 blocks = array->shape.blocks, ahead = blocks > PREFETCH_BLOCKS ? 0 : count;
	u32 i, part, kept = 0;
	u64 *words = array->words;

	for (; ahead < min_t(u32, count, PREFETCH_AHEAD); ahead++)
		__builtin_prefetch(block_of(words, blocks, &probe, hash[among ? among[ahead] : ahead]));
	for (i = 0; i < count; i++) {
		u32 item = among ? among[i] : i;
		const u64 *block = block_of(words, blocks, &probe, hash[item]);
		u64v missing = u64v_of(0);

		if (ahead < count) {
			__builtin_prefetch(block_of(words, blocks, &probe,
						    hash[among ? among[ahead] : ahead]));
			ahead++;
		}
		/* A writer may be at work, but it only turns 0 into 1. */
#pragma GCC unroll 8
		for (part = 0; part < PARTS; part++)
			missing |= bits_of(&probe, hash[item], part) &
				   ~data_race(u64v_load(block + part * WORDS_AT_ONCE));
		found[kept] = item;
		kept += all_zero(missing);
	}
	return kept;
}

/* List in batch->found the items of @span that have all their bits set, and count them. */
u32 STAGE(sift)(const struct bloom_array *array, const struct bloom_span *span)
{
	const u64 *hash = span->batch->hash + span->first;
	u16 *found = span->batch->found;
	u32 i, count = sift_once(array, array->probe[0], hash, NULL, span->count, found);

	for (i = 1; i < array->probes && count; i++)
		count = sift_once(array, array->probe[i], hash, found, count, found);
	return count;
}

static __always_inline void prefetch_item(u64 *words, u32 blocks, const struct bloom_probe *probe,
					  u32 probes, u64 hash)
{
	u32 i;

	for (i = 0; i < probes; i++)
		__builtin_prefetch(block_of(words, blocks, probe + i, hash), 1);
}

static __always_inline u32 set_items(struct bloom_array *array, const struct bloom_probe *probe,
				     u32 probes, const struct bloom_span *span, const u8 *write)
{
	u32 blocks = array->shape.blocks, count = span->count, i, j, part;
	u32 ahead = blocks > PREFETCH_BLOCKS ? 0 : count;
	const u64 *hashes = span->batch->hash + span->first;
	u8 *answer = span->batch->answer + span->first;
	u64v unchanged = u64v_of(0);
	u64 *words = array->words;

	for (; ahead < min(count, PREFETCH_AHEAD / probes); ahead++)
		prefetch_item(words, blocks, probe, probes, hashes[ahead]);
	for (i = 0; i < count; i++) {
		u64v missing = u64v_of(0), wanted = u64v_of(write ? -(u64)write[i] : U64_MAX);
		u64 hash = hashes[i];

		if (ahead < count)
			prefetch_item(words, blocks, probe, probes, hashes[ahead++]);
		for (j = 0; j < probes; j++) {
			const struct bloom_probe each = probe[j];
			u64 *block = block_of(words, blocks, &each, hash);

#pragma GCC unroll 8
			for (part = 0; part < PARTS; part++, block += WORDS_AT_ONCE) {
				u64v old = u64v_load(block), new = bits_of(&each, hash, part) & ~old;

				missing |= new;
				new &= wanted;
				data_race((u64v_store(block, old | new), 0));
				unchanged = count_zeros(unchanged, new);
			}
		}
		answer[i] = all_zero(missing);
	}
	/* An item has at most one bit in a word, so words changed are bits set. */
	return count * probes * BLOOM_LANES - u64v_sum(unchanged);
}

/*
 * For each item of @span in turn, answer whether all its bits are set, and
 * then set them, unless @write says 0 for it. Returns how many bits changed.
 */
u32 STAGE(set)(struct bloom_array *array, const struct bloom_span *span, const u8 *write)
{
	const struct bloom_probe only = array->probe[0];

	/* Constant arguments give each common case a loop of its own. */
	if (array->probes == 1)
		return write ? set_items(array, &only, 1, span, write) :
			       set_items(array, &only, 1, span, NULL);
	return write ? set_items(array, array->probe, array->probes, span, write) :
		       set_items(array, array->probe, array->probes, span, NULL);
}
