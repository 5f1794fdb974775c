// SPDX-License-Identifier: GPL-2.0
/* The back end in use against the slow reference, for machines that have no KUnit. */
#include "../reference.h"
#include "common.h"

#define SEED		0x0123456789abcdefULL
/* Where a snapshot has its first layer's record, and its blocks. */
#define RECORD_AT	120
#define BLOCKS_AT	(2 * PART)
/* Lines come in runs of one range of lengths, since a batch is hashed according to its own. */
#define RUN		203
#define LINES		(RUN * ARRAY_SIZE(lengths))

static const struct {
	u32 least, most;
} lengths[] = {
	{ 8, 8 }, { 0, 12 }, { 24, 24 }, { 1, 30 }, { 25, 50 }, { 64, 64 }, { 40, 130 }, { 1, 700 },
};

static u8 text[MIB];
static u32 starts[LINES + 1];
static bool has_buckets;

static void make_lines(void)
{
	u32 i, size, at = 0;

	for (i = 0; i < LINES; i++) {
		u32 least = lengths[i / RUN].least, most = lengths[i / RUN].most;

		size = i == LINES - 9 ? 9000 : least + random() % (most - least + 1);
		for (; size; size--)
			text[at++] = '\n' + 1 + random() % 255;
		text[at++] = '\n';
		starts[i + 1] = at;
	}
}

static u32 size_of(u32 line)
{
	return starts[line + 1] - starts[line] - 1;
}

static bool reference(const struct reference_layer *layer, int op, u32 line)
{
	struct reference_hash hash = reference_jhash(text + starts[line], size_of(line), SEED);

	if (has_buckets)
		return reference_buckets(layer, hash, op != KBLOOM_ASK);
	return reference_bits(layer, hash, op != KBLOOM_ASK);
}

static void compare_singly(struct kbloom *filter, const struct reference_layer *layer, u32 first,
			   u32 end)
{
	u32 i;

	for (i = first; i < end; i++) {
		EQUAL(kbloom_ask(filter, text + starts[i], size_of(i)),
		      reference(layer, KBLOOM_ASK, i));
		EQUAL(kbloom_claim(filter, text + starts[i], size_of(i)),
		      reference(layer, KBLOOM_CLAIM, i));
	}
}

/* Do @op to the lines from @first up to @end, in both. */
static void compare(struct kbloom *filter, const struct reference_layer *layer, int op, u32 first,
		    u32 end)
{
	u8 answers[LINES / 8 + 1];
	struct kbloom_batch batch = {
		.op = op, .separator = '\n', .answers = answers, .answers_size = sizeof(answers),
		.text = text + starts[first], .size = starts[end] - starts[first],
	};
	struct blob saved;
	u32 i;

	EQUAL(kbloom_run(filter, &batch), 0);
	EQUAL(batch.done, end - first);
	for (i = 0; i < batch.done; i++) {
		bool answer = reference(layer, op, first + i);

		if (op != KBLOOM_ADD)
			EQUAL(answers[i / 8] >> i % 8 & 1, answer);
	}
	saved = bytes_of(filter);
	CHECK(!memcmp(saved.data + BLOCKS_AT, layer->bytes, 64 * layer->blocks));
	free(saved.data);
}

/* @make returns a new filter of the sizing that it is given. */
void check_reference(struct kbloom *(*make)(const char *words))
{
	static const char *const shapes[] = {
		"m=16384 k=1 p=0.25", "m=8192 k=3 p=0.25", "m=8192 k=7 p=0.25", "m=8704 k=8 p=0.25",
		"m=99840 k=9", "m=99840 k=20", "m=199680 k=64", "n=1650 kind=fingerprint",
	};
	size_t i;

	for (i = 0; i < ARRAY_SIZE(shapes); i++) {
		struct reference_layer layer = { };
		struct kbloom *filter;
		struct blob empty;

		CONTEXT("%s grow=0 seed=%llu", shapes[i], SEED);
		filter = make(context);
		empty = bytes_of(filter);
		has_buckets = stats_of(filter).can_delete;
		layer.bytes = empty.data + BLOCKS_AT;
		layer.blocks = reference_word(empty.data, PART, RECORD_AT);
		layer.k = empty.data[RECORD_AT + 4];

		make_lines();
		compare(filter, &layer, KBLOOM_ADD, 0, 2 * RUN);
		compare(filter, &layer, KBLOOM_ADD, 6 * RUN, LINES);
		compare_singly(filter, &layer, 2 * RUN - 30, 2 * RUN + 30);
		compare(filter, &layer, KBLOOM_CLAIM, RUN, 4 * RUN);
		compare(filter, &layer, KBLOOM_ASK, 0, LINES);
		compare(filter, &layer, KBLOOM_ADD, 4 * RUN, 6 * RUN);
		free(empty.data);
		kbloom_close(filter);
	}
}

/* Of the lines up to @end, for a rate of 2^-@k. */
static struct blob built_from_lines(u32 end, u32 k)
{
	struct kbloom_batch batch = {
		.op = KBLOOM_ADD, .separator = '\n', .text = text, .size = starts[end],
	};
	struct kbloom *list, *filter;
	struct blob built;

	CONTEXT("%s seed=%llu", rate_for(k), SEED);
	list = opened(kbloom_gather(context, NULL));
	EQUAL(kbloom_run(list, &batch), 0);
	/* A short list bumps hardly any item. */
	EQUAL(together(list, KBLOOM_ADD, 0, 10000), 0);
	filter = opened(kbloom_build(list));
	built = bytes_of(filter);
	kbloom_close(filter);
	kbloom_close(list);
	return built;
}

/* @load returns a filter with the snapshot that it is given. */
void check_static_reference(struct kbloom *(*load)(struct blob snapshot))
{
	u8 answers[LINES / 8 + 1];

	make_lines();
	for (u32 k = LEAST_WIDTH; k <= MOST_WIDTH; k++) {
		u32 listed = k * 50;
		struct blob built = built_from_lines(listed, k);
		struct reference_layer layer = {
			built.data + BLOCKS_AT, reference_word(built.data, PART, RECORD_AT), k
		};
		struct kbloom_batch batch = {
			.op = KBLOOM_ASK, .separator = '\n', .text = text, .size = starts[LINES],
			.answers = answers, .answers_size = sizeof(answers),
		};
		struct kbloom *filter = load(built);

		EQUAL(built.data[RECORD_AT + 4], k);
		EQUAL(kbloom_run(filter, &batch), 0);
		for (u32 i = 0; i < LINES; i++) {
			const u8 *item = text + starts[i];
			bool has = reference_rows(&layer, reference_jhash(item, size_of(i), SEED));

			CHECK(has || i >= listed);
			EQUAL(answers[i / 8] >> i % 8 & 1, has);
			EQUAL(kbloom_ask(filter, item, size_of(i)), has);
		}
		kbloom_close(filter);
		free(built.data);
	}
}

static struct kbloom *in_memory(const char *words)
{
	return opened(kbloom_new(words));
}

TEST(has_the_same_bits_and_answers)
{
	check_reference(in_memory);
}

static struct kbloom *from_bytes(struct blob snapshot)
{
	return opened(kbloom_from_bytes(snapshot.data, snapshot.size));
}

static struct kbloom *from_a_file(struct blob snapshot)
{
	put_bytes("f", snapshot);
	return opened(kbloom_open_file("f", 0));
}

TEST(has_the_same_answers_when_static)
{
	check_static_reference(from_bytes);
	check_static_reference(from_a_file);
}
