/* SPDX-License-Identifier: GPL-2.0 */
/* The stage that ends a mixed batch. See bloom_stages.h. */

/* Close up the answers, as adds have none, and count the @adds. Returns how many remain. */
u32 STAGE(drop_adds)(struct bloom_batch *batch, u32 *adds)
{
	u8 *ops = batch->ops, *answer = batch->answer;
	size_t i, kept, answers = 0, count = batch->count;
	u32v new_claims = u32v_of(0);
	u32 lanes[ITEMS_AT_ONCE];

	for (i = count; i % ITEMS_AT_ONCE; i++)
		ops[i] = BLOOM_ADD;
	FOR_EACH_GROUP(i, count) {
		u32v op = widen(ops + i, 1), hit = widen(answer + i, 1);

		/* Of the operations, only a claim has bit 6. */
		new_claims += op >> 6 & ~hit;
		store_low_bytes(answer + answers, close_up(hit, op ^ BLOOM_ADD, &kept));
		answers += kept;
	}
	u32v_store(lanes, new_claims);
	*adds = count - answers;
	for (i = 0; i < ITEMS_AT_ONCE; i++)
		*adds += lanes[i];
	return answers;
}
