// SPDX-License-Identifier: GPL-2.0
/* Batches, which must do to any filter what their items would do one by one. */
#include "common.h"

#define ITEMS	6000

static bool bit(const unsigned char *bits, size_t i)
{
	return bits[i / 8] >> i % 8 & 1;
}

static void check_lines(struct kbloom *filter)
{
	unsigned char answers[2];
	struct kbloom_batch batch = {
		.op = KBLOOM_CLAIM, .flags = KBLOOM_LINES, .separator = '\n',
		.text = "\xef\xbb\xbfone\r\n\n\r\ntwo\none\ntwo\r", .size = 23,
		.answers = answers, .answers_size = 1,
	};

	EQUAL(kbloom_run(filter, &batch), 0);
	CHECK(batch.done == 4 && batch.done_size == 23 && (answers[0] & 15) == 12);
	EQUAL(kbloom_ask(filter, "one", 3), 1);
	EQUAL(kbloom_ask(filter, NULL, 0), 0);

	/* Without the flag, every byte counts, and so does an empty item. */
	batch.flags = 0;
	EQUAL(kbloom_run(filter, &batch), 0);
	CHECK(batch.done == 6 && (answers[0] & 63) == 24);
	EQUAL(kbloom_ask(filter, NULL, 0), 1);

	batch.text = "a\nb\nc\nd\ne\nf\ng\nh\ni\n";
	batch.size = 18;
	REFUSED(kbloom_run(filter, &batch), ENOBUFS, "no room");
	CHECK(batch.done == 8 && batch.done_size == 16);
	CHECK(kbloom_ask(filter, "h", 1) == 1 && kbloom_ask(filter, "i", 1) == 0);
}

/* As sha256sum gives it for 1 MiB and one more of the letter x. */
#define DIGEST	"sha256:154b8ed3c2383ce429058768595935faf7851b5c38db2b1732594be1d88bc05a"

static void check_long_items(struct kbloom *filter)
{
	const size_t size = KBLOOM_MAX_ITEM + 1;
	char *text = repeat("x", 3 * size);
	unsigned char answers[1];
	struct kbloom_batch batch = { KBLOOM_CLAIM, KBLOOM_LINES, 0, '\n', text, 0, answers, 1 };
	struct kbloom_item items[] = { { "y", 1 }, { text, size }, { "z", 1 }, { text, size + 1 } };
	struct kbloom_column column = { text, 3 * size, (uint32_t[]){ 0, 1, 1 + size, 3 * size },
					NULL, 3 };
	size_t done;

	EQUAL(kbloom_claim(filter, text, KBLOOM_MAX_ITEM), 0);
	EQUAL(kbloom_ask(filter, text, size), 0);
	EQUAL(kbloom_add(filter, DIGEST, strlen(DIGEST)), 0);
	EQUAL(kbloom_ask(filter, text, size), 1);
	EQUAL(kbloom_run_items(filter, KBLOOM_CLAIM, items, 4, answers, &done), 0);
	CHECK(done == 4 && *answers == 2 && kbloom_ask(filter, text, size + 1));
	EQUAL(kbloom_run_column(filter, KBLOOM_CLAIM, &column, answers, &done), 0);
	CHECK(done == 3 && *answers == 2);

	text[2] = '\n';
	memcpy(text + 3 + size, "\r\ny\n", 4);
	batch.size = 2 * size + 20;
	EQUAL(kbloom_run(filter, &batch), 0);
	CHECK(batch.done == 4 && batch.done_size == batch.size && *answers == 6);
	batch = (struct kbloom_batch){ KBLOOM_ASK, 0, size, 0, text + 3, size, answers, 1 };
	EQUAL(kbloom_run(filter, &batch), 0);
	CHECK(batch.done == 1 && *answers == 1);
	free(text);
}

/* Runs of one size and of many, of text and of any bytes, with repeats, and a few long ones. */
static void check_scattered(struct kbloom *filter)
{
	static struct kbloom_item items[ITEMS];
	static unsigned char bytes[200000], answers[ITEMS / 8];
	struct kbloom *model = opened(kbloom_new("n=10k p=1e-9 seed=9"));
	size_t i, done, repeats = 0;

	srandom(1);
	for (i = 0; i < sizeof(bytes); i++)
		bytes[i] = i < 50000 ? 'A' + random() % 26 : random() | 0x80;
	for (i = 0; i < ITEMS; i++) {
		size_t size = i % 1000 == 999 ? 70000 : i / 250 % 3 ? 2 + random() % 40 : 20;
		size_t offset = random() % (i < 3000 ? 40000 : 100000);

		items[i] = (struct kbloom_item){ bytes + offset, size };
		if (i % 700 > 500 && random() % 2)
			items[i] = items[random() % i];
	}
	EQUAL(kbloom_run_items(filter, KBLOOM_CLAIM, items, ITEMS, answers, &done), 0);
	EQUAL(done, ITEMS);
	for (i = 0; i < ITEMS; i++) {
		EQUAL(bit(answers, i), kbloom_claim(model, items[i].data, items[i].size));
		EQUAL(kbloom_ask(filter, items[i].data, items[i].size), 1);
		repeats += bit(answers, i);
	}
	CHECK(repeats > 500 && repeats < 2000);
	kbloom_close(model);
}

/* The data ends where the mapping does, so a read past its last item would fault. */
static void check_column(struct kbloom *filter)
{
	static uint32_t offsets[ITEMS + 1], lengths[ITEMS];
	static unsigned char answers[ITEMS / 8];
	struct kbloom_column column = { .offsets = offsets, .count = ITEMS };
	unsigned char *end = (unsigned char *)shared(2 * MIB) + MIB, *data;
	size_t i, done;

	EQUAL(mprotect(end, MIB, PROT_NONE), 0);
	for (i = 0; i < ITEMS; i++)
		offsets[i + 1] = offsets[i] + (i % 2500 == 2499 ? 70000 : 9 + random() % 30);
	column.size = offsets[ITEMS];
	data = end - column.size;
	column.data = data;
	for (i = 0; i < column.size; i++)
		data[i] = random();
	for (i = 0; i < ITEMS; i += 3)
		EQUAL(kbloom_add(filter, data + offsets[i], offsets[i + 1] - offsets[i]), 0);
	EQUAL(kbloom_run_column(filter, KBLOOM_CLAIM, &column, answers, &done), 0);
	EQUAL(done, ITEMS);
	for (i = 0; i < ITEMS; i++) {
		EQUAL(bit(answers, i), i % 3 == 0);
		lengths[i] = offsets[i + 1] - offsets[i] - i % 2;
	}

	column.lengths = lengths;
	lengths[ITEMS - 3] = UINT32_MAX;
	REFUSED(kbloom_run_column(filter, KBLOOM_ASK, &column, answers, &done), EINVAL, "within");
	EQUAL(done, ITEMS - 3);
	for (i = 0; i < done; i++)
		EQUAL(bit(answers, i), i % 2 == 0);
	munmap(end - MIB, 2 * MIB);
}

static void check_room_for_answers(struct kbloom *filter)
{
	unsigned char answers[200];
	struct kbloom_batch batch = {
		KBLOOM_ASK, KBLOOM_LINES, 0, '\n', repeat("abc\n", 2000), 8000, answers
	};

	for (; batch.answers_size < sizeof(answers); batch.answers_size++) {
		REFUSED(kbloom_run(filter, &batch), ENOBUFS, "no room");
		CHECK(batch.done == 8 * batch.answers_size && batch.done_size == 4 * batch.done);
	}
	free((void *)batch.text);
}

/* For any empty filter. */
void check_batches(struct kbloom *filter)
{
	check_lines(filter);
	check_long_items(filter);
	check_scattered(filter);
	check_column(filter);
	check_room_for_answers(filter);
}

TEST(agree_with_single_items)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(sizings); i++) {
		struct kbloom *filter = opened(kbloom_new(sizings[i]));

		CONTEXT("%s", sizings[i]);
		check_batches(filter);
		kbloom_close(filter);
	}
}

TEST(bad_arguments_are_refused)
{
	struct kbloom *filter = opened(kbloom_new(""));
	struct kbloom_batch batch = { .op = '*', .text = "abc", .size = 3 };
	size_t done;

	REFUSED(kbloom_run(filter, &batch), EINVAL, "not an operation");
	REFUSED(kbloom_run_items(filter, -1, NULL, 0, NULL, &done), EINVAL, "not an operation");
	batch.op = KBLOOM_ADD;
	batch.width = 2;
	REFUSED(kbloom_run(filter, &batch), EINVAL, "fill their text");
	batch.width = SIZE_MAX;
	REFUSED(kbloom_run(filter, &batch), EINVAL, "fill their text");
	batch.flags = KBLOOM_FORCE;
	REFUSED(kbloom_run(filter, &batch), EINVAL, "flags");
	EQUAL(kbloom_run(filter, &(struct kbloom_batch){ .op = KBLOOM_ASK }), 0);
	EQUAL(stats_of(filter).bits_set, 0);
	kbloom_close(filter);
}

TEST(a_full_filter_tells_how_far_it_got)
{
	struct kbloom *filter = opened(kbloom_new("n=1000 p=1e-9 grow=0 seed=1"));
	static struct kbloom_item items[3000];
	static uint64_t numbers[3000];
	size_t i, done;

	for (i = 0; i < ARRAY_SIZE(items); i++) {
		numbers[i] = i;
		items[i] = (struct kbloom_item){ &numbers[i], sizeof(*numbers) };
	}
	REFUSED(kbloom_run_items(filter, KBLOOM_ADD, items, 3000, NULL, &done), ENOSPC, "larger n");
	CHECK(done >= 1000 && done < 2000);
	EQUAL(singly(filter, KBLOOM_ASK, 0, done), done);
	EQUAL(singly(filter, KBLOOM_ASK, done, 1000), 0);
	kbloom_close(filter);
}

TEST(a_line_has_its_item)
{
	struct kbloom_item item = kbloom_line_item("\xef\xbb\xbfx\r\r", 6);

	CHECK(item.size == 2 && !memcmp(item.data, "x\r", 2));
	EQUAL(kbloom_line_item("\r", 1).size, 0);
}

TEST(lines_are_found_wherever_they_end)
{
	static uint32_t ends[300000];
	size_t round, i;

	srandom(1);
	for (round = 0; round < 400; round++) {
		size_t size = round < 300 ? round : random() % ARRAY_SIZE(ends), count = 0, found;
		size_t most = round % 3 ? SIZE_MAX : random() % 3000, mean = 1 << round % 13;
		char *text = malloc(size);

		CONTEXT("round %zu", round);
		for (i = 0; i < size; i++)
			text[i] = random() % mean ? "x\r\xef"[i % 3] : '\n';
		found = kbloom_find_lines(text, size, '\n', ends, most);
		for (i = 0; i < size && count < most; i++)
			if (text[i] == '\n')
				CHECK(ends[count++] == i + 1);
		EQUAL(found, count);
		EQUAL(kbloom_find_lines(text, size, '\n', NULL, most), count);
		free(text);
	}
}
