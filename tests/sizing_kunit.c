// SPDX-License-Identifier: GPL-2.0
/* Sizing words, and what is derived from them. */
#include "../filter/kinds/bloom.h"
#include "../kernel/memory.h"
#include "kunit.h"

static struct bloom_sizing resolved(struct kunit *test, const char *words)
{
	struct bloom_sizing sizing;
	struct bloom_why why = { };
	int err = test_parse(&sizing, words, &why) ?: bloom_sizing_resolve(&sizing, &why);

	KUNIT_ASSERT_EQ_MSG(test, err, 0, "%s: %s", words, why.text);
	return sizing;
}

static void expect_chance(struct kunit *test, u64 chance, const char *text)
{
	struct bloom_decimal decimal;

	KUNIT_EXPECT_STREQ(test, bloom_chance_text(chance, &decimal), text);
}

static void numbers_have_many_spellings(struct kunit *test)
{
	static const char *const millions[] = {
		"seed=1000000", "seed=01000000", "seed=1e6", "seed=1M", "seed=1000k", "seed=0.001G",
	};
	u32 i;

	for (i = 0; i < ARRAY_SIZE(millions); i++)
		KUNIT_EXPECT_EQ(test, resolved(test, millions[i]).key.seed, 1000000);
	KUNIT_EXPECT_EQ(test, resolved(test, "n=1.5Mi").n, 3 << 19);
	KUNIT_EXPECT_EQ(test, resolved(test, "n=1.500k").n, 1500);
	KUNIT_EXPECT_EQ(test, resolved(test, "seed=18446744073709551615").key.seed, U64_MAX);
	KUNIT_EXPECT_EQ(test, resolved(test, "window=15m").window, 900);
	KUNIT_EXPECT_EQ(test, resolved(test, "window=7d").window, 604800);
	KUNIT_EXPECT_EQ(test, resolved(test, "p=1%").p, resolved(test, "p=0.01").p);
	KUNIT_EXPECT_EQ(test, resolved(test, "p=1e-2").p, resolved(test, "p=0.010").p);
	KUNIT_EXPECT_EQ(test, resolved(test, "p=1e-2").p, resolved(test, "n=1").p);
}

static void rates_print_as_they_were_given(struct kunit *test)
{
	expect_chance(test, resolved(test, "p=0.25").p, "0.25");
	expect_chance(test, resolved(test, "p=0.0001").p, "0.0001");
	expect_chance(test, resolved(test, "p=1.2e-7").p, "1.2e-07");
	expect_chance(test, resolved(test, "p=1e-9").p, "1e-09");
	expect_chance(test, 0, "0");
	expect_chance(test, BLOOM_CERTAIN, "1");
}

static void junk_is_refused_by_name(struct kunit *test)
{
	static const char *const junk[] = {
		"m=1.5", "m=1e", "m=0x10", "m=1e20", "n=1m", "n=20000000T", "n=+1", "k=65", "k=",
		"p=0", "p=0.26", "p=9e-10", "p=1e-9999", "p=0,01", "p=.", "grow=2", "window=0s",
		"window=1w", "window=3651d", "window=0.5s", "hash=md5", "seed=-1", "size=1",
		"grow=1 window=1h", "m=512 n=1M", "n=100.000", "window=1.000", "kind=cuckoo",
		"m=1M kind=fingerprint", "k=1 kind=fingerprint", "p=1e-6 kind=fingerprint",
	};
	struct bloom_sizing sizing;
	struct bloom_why why;
	u32 i;

	for (i = 0; i < ARRAY_SIZE(junk); i++) {
		int err = test_parse(&sizing, junk[i], &why) ?: bloom_sizing_resolve(&sizing, &why);

		KUNIT_EXPECT_EQ_MSG(test, err, -EINVAL, "%s", junk[i]);
		KUNIT_EXPECT_EQ(test, strncmp(why.text, junk[i], strcspn(junk[i], "=")), 0);
	}
}

static void missing_words_are_derived(struct kunit *test)
{
	struct bloom_sizing plain = resolved(test, ""), by_m = resolved(test, "m=1Mi k=7");

	KUNIT_EXPECT_TRUE(test, plain.n == 1000000 && plain.grow && !plain.window);
	KUNIT_EXPECT_TRUE(test, by_m.m == 1 << 20 && by_m.k == 7 && !by_m.grow);
	KUNIT_EXPECT_LE(test, bloom_shape_rate(bloom_sizing_shape(&by_m), by_m.n), by_m.p);
	KUNIT_EXPECT_GT(test, bloom_shape_rate(bloom_sizing_shape(&by_m), by_m.n + 1), by_m.p);
	KUNIT_EXPECT_LT(test, resolved(test, "m=10M n=1M k=7").p, bloom_chance(105, 10000));
	KUNIT_EXPECT_GT(test, resolved(test, "m=10M n=1M k=7").p, bloom_chance(82, 10000));
	KUNIT_EXPECT_EQ(test, resolved(test, "m=4294967297").m, (1ULL << 32) + 512);
	KUNIT_EXPECT_FALSE(test, resolved(test, "window=1h").grow);
}

static void p_counts_as_stated_if_nothing_is(struct kunit *test)
{
	static const struct {
		const char *words, *p;
		bool stated;
	} sizings[] = {
		{ "", "1e-06", true }, { "window=1h hash=siphash", "1e-06", true },
		{ "n=1M", "0.01" }, { "k=7", "0.01" }, { "m=1M", "0.01" }, { "p=1%", "0.01", true },
		{ "kind=fingerprint n=5", "1e-09", true },
		{ "kind=fingerprint p=0.000000001", "1e-09", true },
	};
	u32 i;

	for (i = 0; i < ARRAY_SIZE(sizings); i++) {
		struct bloom_sizing sizing = resolved(test, sizings[i].words);

		expect_chance(test, sizing.p, sizings[i].p);
		KUNIT_EXPECT_EQ(test, sizing.p_stated, sizings[i].stated);
		KUNIT_EXPECT_EQ(test, sizing.strict, sizings[i].stated);
	}
}

/* With pages of 16 and 64 KiB, huge pages are 32 and 512 MiB. */
static void huge_pages_waste_little(struct kunit *test)
{
	static const u64 huge_pages[] = { SZ_2M, SZ_32M, SZ_512M };
	u64 bytes;
	u32 i;

	for (i = 0; i < ARRAY_SIZE(huge_pages); i++)
		for (bytes = SZ_4M + 64; bytes < 256ULL * SZ_1G; bytes += bytes / 8)
			KUNIT_ASSERT_LE(test, bloom_memory_round(bytes, huge_pages[i]) - bytes,
					bytes / 32);
}

/* Hosts merge their filters, so one sizing must give one shape, in every release. */
static void shapes_are_pinned(struct kunit *test)
{
	static const struct {
		const char *words;
		u64 m;
		u32 k;
	} pins[] = {
		{ "n=1M p=0.01", 10160640, 6 },
		{ "n=900M p=0.001", 13358137856, 10 },
		{ "n=100M p=1e-6", 3000630272, 19 },
		{ "n=1 p=1e-9", 28672, 23 },
		{ "n=1M p=0.01 window=1h", 36748800, 9 },
		{ "n=1 kind=fingerprint", 59 * 512, 1 },
		{ "n=100k kind=fingerprint", 10529 * 512, 1 },
	};
	u32 i;

	for (i = 0; i < ARRAY_SIZE(pins); i++) {
		KUNIT_EXPECT_EQ(test, resolved(test, pins[i].words).m, pins[i].m);
		KUNIT_EXPECT_EQ(test, resolved(test, pins[i].words).k, pins[i].k);
	}
}

static void memory_is_near_the_textbook(struct kunit *test)
{
	/* 1.12 * ln 10 / ln^2 2 */
	const u64 millibits_per_digit = 5367;
	char words[40];
	u32 digits;
	u64 n;

	for (n = 10000; n <= 10000000000; n *= 1000) {
		for (digits = 1; digits <= 9; digits++) {
			snprintf(words, sizeof(words), "n=%llu p=1e-%u", n, digits);
			KUNIT_EXPECT_LE_MSG(test, resolved(test, words).m * 1000,
					    n * digits * millibits_per_digit, "%s", words);
		}
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(numbers_have_many_spellings),
	KUNIT_CASE(rates_print_as_they_were_given),
	KUNIT_CASE(junk_is_refused_by_name),
	KUNIT_CASE(missing_words_are_derived),
	KUNIT_CASE(p_counts_as_stated_if_nothing_is),
	KUNIT_CASE(huge_pages_waste_little),
	KUNIT_CASE(shapes_are_pinned),
	KUNIT_CASE(memory_is_near_the_textbook),
	{ }
};

static struct kunit_suite sizing_suite = { .name = "bloom_sizing", .test_cases = cases };
kunit_test_suite(sizing_suite);
