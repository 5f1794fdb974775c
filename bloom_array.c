// SPDX-License-Identifier: GPL-2.0
/* One array of bits: its probes, and a span's way through them. */
#include "bloom_path.h"

/*
 * Salts come from a congruential generator. The layer at @index takes its own
 * stretch of them, and so errs on other items than the rest.
 */
void bloom_array_init(struct bloom_array *array, u64 *words, struct bloom_shape shape, u32 index)
{
	const u64 multiplier = 0xf1357aea2e62a9c5ULL;
	u64 state = int_pow(multiplier, index * ARRAY_SIZE(array->probe) * 4);
	u32 i, j, word;

	*array = (struct bloom_array){ words, shape, bloom_shape_probes(shape) };
	for (i = 0; i < array->probes; i++) {
		struct bloom_probe *probe = &array->probe[i];

		for (j = 0; j < ARRAY_SIZE(probe->salt); j++)
			probe->salt[j] = upper_32_bits(state *= multiplier) | 1;
		for (j = 0; j < ARRAY_SIZE(probe->unused); j++)
			for (word = 0; word < 4; word++)
				if ((j + word) % BLOOM_LANES >= bloom_shape_probe_bits(shape, i))
					probe->unused[j] |= BLOOM_NO_PLACE << 8 * word;
	}
}

/* Answer in @in whether each item of @span is in @array. Returns false if none can be. */
bool bloom_array_ask(const struct bloom_array *array, const struct bloom_span *span, u8 *in)
{
	u32 i;

	if (span->count == 1) {
		bloom_portable_one(array, span, false, in);
		return *in;
	}
	for (i = 0; i < array->probes; i++)
		if (!bloom_run_stage(span->batch, test, array, i, span, in))
			return false;
	return true;
}

/* Set @marks[i] to @mark if item i of @span is in @array. Leave the others as they are. */
void bloom_array_mark(const struct bloom_array *array, const struct bloom_span *span, u8 *marks,
		      u8 mark)
{
	u32 i, count = span->count;
	u8 *in = span->batch->in;

	if (!bloom_array_ask(array, span, in))
		return;
	for (i = 0; i + 8 <= count; i += 8) {
		u64 eight = get_unaligned_le64(in + i);

		put_unaligned_le64((get_unaligned_le64(marks + i) & ~(eight * 0xff)) | eight * mark,
				   marks + i);
	}
	for (; i < count; i++)
		marks[i] = (marks[i] & (in[i] - 1)) | in[i] * mark;
}

/* Run the "set" stage, which describes the arguments, through all probes. */
u32 bloom_array_add(struct bloom_array *array, const struct bloom_span *span, const u8 *ops,
		    u8 *answer)
{
	u32 i, bits = 0;

	if (span->count == 1)
		return bloom_portable_one(array, span, !ops || *ops != BLOOM_ASK, answer);
	for (i = 0; i < array->probes; i++)
		bits += bloom_run_stage(span->batch, set, array, i, span, ops, answer);
	return bits;
}
