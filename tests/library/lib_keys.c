// SPDX-License-Identifier: GPL-2.0
/* Keys: folding and joining, and the fold that a filter keeps. */
#include "common.h"

#define MANY		9000
/* An E with an accent that follows it, and the one small letter that they fold to. */
#define E_ACCENT	"E\xcc\x81"
#define E_ACUTE		"\xc3\xa9"

#define ITEM(text)	{ text, sizeof(text) - 1 }

static bool bit(const unsigned char *bits, size_t i)
{
	return bits[i / 8] >> i % 8 & 1;
}

static int ask(struct kbloom *filter, const char *item)
{
	return kbloom_ask(filter, item, strlen(item));
}

static int add(struct kbloom *filter, const char *item)
{
	return kbloom_add(filter, item, strlen(item));
}

/* Whether the filter has just these bytes, by a question that is not folded. */
static int has_key(struct kbloom *filter, enum kbloom_fold fold, const char *key)
{
	struct kbloom_column column = { key, strlen(key), (uint32_t[]){ 0, strlen(key) }, NULL, 1 };
	unsigned char answer;
	size_t done;

	return kbloom_run_folded(filter, KBLOOM_ASK, &column, fold, &answer, &done) ?: answer & 1;
}

static void check_key(enum kbloom_fold fold, const struct kbloom_item *fields, size_t count,
		      struct kbloom_item wanted)
{
	struct kbloom_keys keys = { };

	EQUAL(kbloom_make_key(&keys, KBLOOM_FOLD_NONE, &(struct kbloom_item)ITEM("A"), 1), 0);
	EQUAL(kbloom_make_key(&keys, fold, fields, count), 0);
	EQUAL(keys.size, 1 + wanted.size);
	CHECK(*keys.text == 'A' && !memcmp(keys.text + 1, wanted.data, wanted.size));
	free(keys.text);
}

/* Each field ends where its memory does, for the sanitizer to see a read past it. */
TEST(every_byte_is_lowered_and_escaped_at_every_length)
{
	for (size_t size = 1; size < 36; size++) {
		for (size_t i = 0; i < 256 * size; i++) {
			char *field = memset(malloc(size), 'Q', size), wanted[40];
			struct kbloom_item fields[] = { { field, size }, { NULL, 0 } };
			size_t length = 0;

			CONTEXT("byte %zu at %zu of %zu", i % 256, i / 256, size);
			field[i / 256] = i % 256;
			for (size_t j = 0; j < size; j++) {
				char byte = field[j];

				if (byte == '\t' || byte == '\\')
					wanted[length++] = '\\';
				if (byte >= 'A' && byte <= 'Z')
					byte += 'a' - 'A';
				wanted[length++] = byte == '\t' ? 't' : byte;
			}
			wanted[length++] = '\t';
			check_key(KBLOOM_FOLD_LOWER, fields, 2,
				  (struct kbloom_item){ wanted, length });
			free(field);
		}
	}
}

TEST(fields_are_folded_before_they_are_joined)
{
	/* The third is a backslash of full width. */
	const struct kbloom_item fields[] = {
		ITEM("\t"), ITEM(" " E_ACCENT "\tB\xc2\xa0"), ITEM("\xef\xbc\xbc"), ITEM("\xff"),
	};
	struct kbloom_keys keys = { };
	char *marks = repeat("\xcc\x81", 257);

	check_key(KBLOOM_FOLD_UNICODE, fields, 3,
		  (struct kbloom_item)ITEM("\t" E_ACUTE "\\tb\t\\\\"));
	check_key(KBLOOM_FOLD_UNICODE, fields + 1, 1, (struct kbloom_item)ITEM(E_ACUTE "\tb"));
	check_key(KBLOOM_FOLD_NONE, fields, 1, fields[0]);
	REFUSED(kbloom_make_key(&keys, KBLOOM_FOLD_UNICODE, fields, 4), EILSEQ, "not UTF-8");
	REFUSED(kbloom_make_key(&keys, KBLOOM_FOLD_UNICODE, &(struct kbloom_item){ marks, 514 }, 1),
		E2BIG, "accents");
	REFUSED(kbloom_make_key(&keys, 3, fields, 1), EINVAL, "not a fold");
	EQUAL(keys.size, 0);
	free(marks);
	free(keys.text);
}

/* Every third line repeats the one before in capitals. They take several batches of keys. */
static void check_text(struct kbloom *filter)
{
	char *text = malloc(MANY * 40);
	unsigned char answers[MANY / 8 + 1];
	struct kbloom_batch batch = {
		KBLOOM_CLAIM, KBLOOM_LINES, 0, '\n', text, 0, answers, sizeof(answers),
	};
	size_t good;

	for (int i = 0; i < MANY; i++)
		batch.size += sprintf(text + batch.size, i % 3 == 2 ? "LINE NUMBER %d \r\n\n" :
				      "line number %d\n", i - (i % 3 == 2));
	good = batch.size;
	batch.size += sprintf(text + good, "\xff\nlast\n");
	REFUSED(kbloom_run(filter, &batch), EILSEQ, "not UTF-8");
	CHECK(batch.done == MANY && batch.done_size == good && !ask(filter, "last"));
	for (int i = 0; i < MANY; i++)
		EQUAL(bit(answers, i), i % 3 == 2);

	batch.text = "A\nB\nC\nD\nE\nF\nG\nH\nI\n";
	batch.size = 18;
	batch.answers_size = 1;
	REFUSED(kbloom_run(filter, &batch), ENOBUFS, "no room");
	CHECK(batch.done == 8 && batch.done_size == 16 && ask(filter, "h") && !ask(filter, "i"));
	free(text);
}

/* An item is folded before it is measured, or its digest is taken. */
static void check_long_items(struct kbloom *filter)
{
	const size_t size = KBLOOM_MAX_ITEM + 1;
	char *capitals = repeat("X", size), *small = repeat("x", size), *blanks = repeat(" ", size);
	unsigned char answer;
	struct kbloom_batch batch = { KBLOOM_ASK, 0, size, 0, capitals, size, &answer, 1 };

	EQUAL(kbloom_claim(filter, capitals, size), 0);
	EQUAL(kbloom_ask(filter, small, size), 1);
	CHECK(!kbloom_run(filter, &batch) && batch.done == 1 && (answer & 1));
	blanks[5] = 'Y';
	EQUAL(kbloom_add(filter, blanks, size), 0);
	EQUAL(has_key(filter, KBLOOM_FOLD_UNICODE, "y"), 1);
	free(blanks);
	free(small);
	free(capitals);
}

/* @filter is empty, and has kind=fingerprint and fold=unicode. */
void check_folding(struct kbloom *filter)
{
	struct kbloom_item items[] = { ITEM("ANN"), ITEM("Bo"), ITEM(" bO") };
	uint32_t offsets[] = { 0, 0, 2, 4, 4, 4, 5, 9 };
	struct kbloom_column column = { "BO bB", 5, offsets, NULL, 6 };
	unsigned char answers[1];
	size_t done;

	CHECK(!strcmp(stats_of(filter).fold, "unicode"));
	EQUAL(add(filter, " Ann"), 0);
	EQUAL(kbloom_claim(filter, E_ACCENT, strlen(E_ACCENT)), 0);
	EQUAL(kbloom_claim(filter, E_ACUTE, strlen(E_ACUTE)), 1);
	CHECK(ask(filter, "aNN ") == 1 && ask(filter, "an n") == 0);
	EQUAL(has_key(filter, KBLOOM_FOLD_UNICODE, "ann"), 1);
	EQUAL(has_key(filter, KBLOOM_FOLD_UNICODE, " Ann"), 0);
	REFUSED(has_key(filter, KBLOOM_FOLD_LOWER, "ann"), ESTALE, "now has fold=unicode");
	REFUSED(add(filter, "\xff"), EILSEQ, "not UTF-8");
	REFUSED(ask(filter, "\xff"), EILSEQ, "not UTF-8");
	EQUAL(kbloom_run_items(filter, KBLOOM_CLAIM, items, 3, answers, &done), 0);
	CHECK(done == 3 && (*answers & 7) == 5);
	EQUAL(kbloom_run_column(filter, KBLOOM_ASK, &column, answers, &done), 0);
	CHECK(done == 6 && (*answers & 63) == 2);

	/* An empty field keeps its tab: the keys are ("", "BO"), (" b", "") and ("", "B"). */
	EQUAL(kbloom_run_keys(filter, KBLOOM_CLAIM, &column, 2, answers, &done), 0);
	CHECK(done == 3 && (*answers & 7) == 0);
	EQUAL(has_key(filter, KBLOOM_FOLD_UNICODE, "b\t"), 1);
	REFUSED(kbloom_run_keys(filter, KBLOOM_ASK, &column, 4, answers, &done), EINVAL, "fields");
	column.count = 7;
	REFUSED(kbloom_run_column(filter, KBLOOM_ASK, &column, answers, &done), EINVAL, "within");
	EQUAL(done, 6);

	EQUAL(kbloom_delete(filter, "ANN", 3), 0);
	EQUAL(ask(filter, "ann"), 0);
	check_text(filter);
	check_long_items(filter);
	EQUAL(kbloom_clear(filter), 0);
	CHECK(!add(filter, "Cy") && ask(filter, "CY") == 1);
}

TEST(every_call_folds)
{
	const char *words = "n=1k kind=fingerprint fold=unicode";
	struct kbloom *filter = opened(kbloom_new(words));

	check_folding(filter);
	kbloom_close(filter);
	for (int i = 0; i < 2; i++) {
		make_file("f", words, 0);
		filter = opened(kbloom_open_file("f", i ? KBLOOM_WRITE : KBLOOM_SHARED));
		check_folding(filter);
		kbloom_close(filter);
	}
}

TEST(open_handles_follow_a_fold_that_is_set_or_replaced)
{
	struct kbloom *reader, *writer, *setter;

	make_file("f", "n=1k kind=fingerprint", 0);
	reader = opened(kbloom_open_file("f", 0));
	writer = share("f");
	CHECK(!add(writer, "A") && !kbloom_delete(writer, "A", 1) && !ask(reader, "A"));
	BY_CHILD(setter = share("f");
		 EQUAL(kbloom_set_fold(setter, KBLOOM_FOLD_LOWER), 0);
		 EQUAL(add(setter, "Ann"), 0));
	EQUAL(ask(reader, "ANN"), 1);
	EQUAL(kbloom_claim(writer, "aNN", 3), 1);
	REFUSED(has_key(writer, KBLOOM_FOLD_NONE, "Ann"), ESTALE, "now has fold=lower");
	kbloom_close(writer);
	EQUAL(file_bytes("f").data[96], KBLOOM_FOLD_LOWER);

	writer = share("f");
	EQUAL(add(writer, "Ann"), 0);
	make_file("f", "n=1k kind=fingerprint", 0);
	CHECK(!add(writer, "Bo") && ask(reader, "Bo") == 1 && ask(reader, "bo") == 0);
	kbloom_close(writer);
	kbloom_close(reader);
}

TEST(a_fold_is_set_only_once_and_before_any_item)
{
	for (int i = 0; i < 2; i++) {
		unsigned int flags = i ? KBLOOM_WRITE : KBLOOM_SHARED;
		struct kbloom *filter;

		make_file("f", "n=1k p=1e-9", 1);
		filter = opened(kbloom_open_file("f", flags));
		REFUSED(kbloom_set_fold(filter, KBLOOM_FOLD_LOWER), ENOTEMPTY, "has items");
		CHECK(!kbloom_clear(filter) && !kbloom_seal(filter, true));
		REFUSED(kbloom_set_fold(filter, KBLOOM_FOLD_LOWER), EROFS, "sealed");
		CHECK(!kbloom_seal(filter, false) && !kbloom_commit(filter));
		EQUAL(kbloom_set_fold(filter, KBLOOM_FOLD_LOWER), 0);
		EQUAL(kbloom_set_fold(filter, KBLOOM_FOLD_LOWER), 0);
		REFUSED(kbloom_set_fold(filter, KBLOOM_FOLD_UNICODE), EEXIST, "has fold=lower");
		REFUSED(kbloom_set_fold(filter, KBLOOM_FOLD_NONE), EEXIST, "has fold=lower");
		kbloom_close(filter);
		filter = opened(kbloom_open_file("f", 0));
		CHECK(!strcmp(stats_of(filter).fold, "lower"));
		kbloom_close(filter);
	}
}

TEST(a_snapshot_keeps_its_fold_and_merges_only_with_its_like)
{
	struct kbloom *lower = opened(kbloom_new("n=1k p=1e-9 seed=1 fold=lower"));
	struct kbloom *plain = opened(kbloom_new("n=1k p=1e-9 seed=1")), *old;

	NO_HANDLE(kbloom_new("fold=upper"), EINVAL, "not none, lower or unicode");
	EQUAL(add(lower, "Ann"), 0);
	REFUSED(kbloom_merge(plain, lower, KBLOOM_FORCE), EINVAL, "fold is not");
	REFUSED(kbloom_merge(lower, plain, KBLOOM_FORCE), EINVAL, "fold is not");
	EQUAL(kbloom_save(lower, "lower", 0), 0);
	EQUAL(kbloom_load(plain, open("lower", O_RDONLY)), 0);
	CHECK(ask(plain, "ANN") == 1 && !kbloom_merge(plain, lower, 0));
	copy_sample("v4-fixed", "old");
	old = opened(kbloom_open_file("old", 0));
	CHECK(!strcmp(stats_of(old).fold, "none"));
	kbloom_close(old);
	kbloom_close(plain);
	kbloom_close(lower);
}
