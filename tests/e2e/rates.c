// SPDX-License-Identifier: GPL-2.0
/* Measured false-positive rates, against fpr and p. Seeds are fixed, so the counts are too. */
#include "harness.h"

#define ABSENT	(1ULL << 32)

static const char *const shapes[] = {
	NULL, "%lu", "%016lx", "https://example.org/catalogue/item?id=%lu&page=1", "%-40lo|",
};

static int fd;

static void begin(const char *words)
{
	char parameters[128];

	CONTEXT("%s", words);
	if (fd)
		CHECK(!close(fd) && !rmmod());
	snprintf(parameters, sizeof(parameters), "seed=1 max_bytes=2G %s", words);
	insmod(parameters);
	fd = device(O_RDWR);
}

/* Returns the measured rate, having checked fpr against it. */
static double measure(const char *shape, uint64_t asked, double share)
{
	double hits = items(fd, '?', shape, ABSENT, asked);

	AS_EXPECTED(hits, statistic("fpr") * asked, share);
	return hits / asked;
}

TEST(meet_p_at_every_size_and_key_shape)
{
	static const double rates[] = { 0.25, 0.03, 0.01, 1e-3, 1e-4, 1e-5 };
	uint64_t n, trial = 0, asked;
	char words[64];
	size_t i;

	for (n = 10; n <= 1000000; n *= 10) {
		for (i = 0; i < ARRAY_SIZE(rates); i++, trial++) {
			const char *shape = shapes[trial % ARRAY_SIZE(shapes)];

			sprintf(words, "n=%lu p=%g grow=0 hash=%s", n, rates[i],
				trial % 7 ? "jhash" : "siphash");
			begin(words);
			items(fd, '+', shape, 0, n);
			EQUAL(items(fd, '?', shape, 0, n), n);
			EQUAL(statistic("full"), 0);
			AT_MOST(statistic("fpr"), rates[i]);
			asked = fmin(fmax(2000 / rates[i], 2e5), 2e6);
			/* In a small filter, luck decides how evenly the blocks are loaded. */
			AT_MOST(measure(shape, asked, n < 100000 ? 0.15 : 0.03),
				rates[i] + 3 * sqrt(rates[i] / asked));
			if (n >= 10000)
				AT_MOST(statistic("m"), 1.12 * n * -log(rates[i]) / M_LN2 / M_LN2);
		}
	}
}

TEST(of_tiny_filters_are_tiny)
{
	static const char *const sizings[] = { "n=1 p=1e-7", "n=10 p=1e-7", "n=100 p=1e-7" };
	size_t i;

	for (i = 0; i < ARRAY_SIZE(sizings); i++) {
		begin(sizings[i]);
		items(fd, '+', "%lu", 0, statistic("n"));
		EQUAL(items(fd, '?', "%lu", ABSENT, 300000), 0);
	}
}

TEST(with_many_bits_an_item_agree_with_fpr)
{
	begin("m=50000 k=20");
	items(fd, '+', NULL, 0, 1000);
	measure(NULL, 10000000, 0);
	items(fd, '+', NULL, 0, 3000);
	measure(NULL, 10000000, 0.15);
}

TEST(are_alike_for_neighbouring_sizes)
{
	static const char *const sizings[] = { "m=1048064 k=7", "m=1048576 k=7", "m=1049088 k=7" };
	size_t i, j;

	for (i = 0; i < ARRAY_SIZE(sizings); i++) {
		for (j = 0; j < ARRAY_SIZE(shapes); j++) {
			begin(sizings[i]);
			items(fd, '+', shapes[j], 0, 104857);
			AT_MOST(fabs(measure(shapes[j], 1000000, 0.02) - 0.0099), 0.0006);
		}
	}
}

TEST(have_no_floor_from_a_narrow_hash)
{
	begin("n=1M p=1e-9");
	items(fd, '+', "%lu", 0, 1000000);
	EQUAL(items(fd, '?', "%lu", ABSENT, 1000000), 0);
	EQUAL(items(fd, '?', NULL, ABSENT, 20000000), 0);
}

TEST(past_2_to_the_32_bits_use_the_whole_array)
{
	static uint64_t words[MIB / 8];
	uint64_t ones[9] = { }, at, i;
	int from;

	begin("m=4294967296 k=7");
	EQUAL(statistic("m"), 0x1p32);
	begin("m=4831838208 k=7");
	EQUAL(statistic("bytes"), 576 * MIB);
	items(fd, '+', NULL, 0, 1000000);
	EQUAL(items(fd, '?', NULL, 0, 1000000), 1000000);
	from = control(fd, BLOOM_IOC_SAVE, "", "");
	EQUAL(read(from, words, 4096), 4096);
	for (at = 0; at < 576; at++) {
		EQUAL(read(from, words, MIB), MIB);
		for (i = 0; i < ARRAY_SIZE(words); i++)
			ones[at / 64] += words[i] ? __builtin_popcountll(words[i]) : 0;
	}
	for (i = 0; i < ARRAY_SIZE(ones); i++)
		AS_EXPECTED(ones[i] / 7.0, statistic("bits_set") / 7 / 9, 0);
}

TEST(hold_during_growth)
{
	static const double rates[] = { 0.25, 0.01, 1e-4, 1e-9 };
	uint64_t added, goal;
	char words[64];
	size_t i;

	for (i = 0; i < ARRAY_SIZE(rates); i++) {
		sprintf(words, "n=10000 p=%g", rates[i]);
		begin(words);
		for (added = 0, goal = 100000; goal <= 10000000; added = goal, goal *= 10) {
			CONTEXT("%s, %lu items", words, goal);
			items(fd, '+', NULL, added, goal - added);
			EQUAL(items(fd, '?', NULL, 0, goal), goal);
			AT_MOST(statistic("fpr"), rates[i]);
			AT_MOST(measure(NULL, 2000000, 0.1), rates[i] + 3 * sqrt(rates[i] / 2e6));
			AT_MOST(statistic("bytes") * 8,
				5 * (goal * -log(rates[i]) / M_LN2 / M_LN2));
			AS_EXPECTED(statistic("items"), (double)goal, 0.03);
			AT_MOST(statistic("full"), 0);
		}
	}
}

TEST(of_fingerprints_hold_for_questions_and_for_deletes)
{
	begin("n=100k kind=fingerprint");
	items(fd, '+', NULL, 0, 1000000);
	EQUAL(items(fd, '?', NULL, ABSENT, 10000000), 0);
	items(fd, '-', NULL, ABSENT, 10000000);
	EQUAL(items(fd, '?', NULL, 0, 1000000), 1000000);
	EQUAL(statistic("items"), 1000000);
}

TEST(hold_for_a_burst_in_a_window)
{
	begin("n=1M p=0.01 window=1d");
	items(fd, '+', "%lu", 0, 1000000);
	EQUAL(statistic("full"), 0);
	AT_MOST(measure("%lu", 2000000, 0.03), 0.01 / 3);
}
