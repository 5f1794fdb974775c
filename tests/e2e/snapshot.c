// SPDX-License-Identifier: GPL-2.0
/* Snapshots that are wrong, with offsets as docs/snapshots.md gives them. */
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "harness.h"

#define HEAD	120
#define LAYER	12
#define SUMMED	504
#define PART	4096
#define IN_USE	0x10

static struct blob good;
static int fd;

static void begin(const char *parameters)
{
	insmod(parameters);
	fd = device(O_RDWR);
	items(fd, '+', NULL, 0, 20);
	good = save(fd);
}

static struct blob copy(void)
{
	return (struct blob){ memcpy(malloc(good.size + 1), good.data, good.size), good.size };
}

static void put_sum(uint8_t *to, const uint8_t *bytes, size_t size, uint64_t seed)
{
	memcpy(to, &(uint64_t){ XXH64(bytes, size, seed) }, 8);
}

static size_t parts_for(size_t bytes)
{
	return (bytes + PART - 1) / PART;
}

/* A copy with one field changed, and all checksums right. */
static struct blob forge(size_t offset, size_t size, uint64_t value)
{
	size_t layers = good.data[12];
	size_t i, j, parts, at = 2 * PART, tail = good.size - 8 * (layers + 1);
	struct blob blob = copy();
	uint32_t blocks;
	uint64_t seed;

	memcpy(blob.data + offset, &value, size);
	put_sum(blob.data + SUMMED, blob.data, SUMMED, 0);
	memcpy(&seed, blob.data + 24, 8);
	for (i = 0; i < layers; i++) {
		memcpy(&blocks, good.data + HEAD + i * LAYER, 4);
		parts = parts_for(blocks * 64UL);
		for (j = 0; j < parts; j++)
			put_sum(blob.data + at + parts * PART + 8 * j, blob.data + at + j * PART,
				PART, seed + at + j * PART);
		at += (parts + parts_for(8 * parts)) * PART;
	}
	EQUAL(at, tail);
	put_sum(blob.data + good.size - 8, blob.data + tail, 8 * layers, seed);
	return blob;
}

/* Every offset near a field, and some of those in between. */
static size_t next_offset(size_t offset)
{
	return offset % PART < 520 || offset % PART >= PART - 64 ? offset + 1 : offset + 61;
}

static void refused(struct blob blob, const char *sentence)
{
	CHECK(send_blob(fd, BLOOM_IOC_LOAD, "", blob) < 0);
	CHECK(strstr(why, sentence));
}

TEST(cut_anywhere_is_refused)
{
	struct blob blob;

	begin("m=1024 k=3");
	blob = copy();
	for (blob.size = 0; blob.size < good.size; blob.size = next_offset(blob.size))
		refused(blob, "cut short");
	blob.size++;
	refused(blob, "goes on after its end");
	CHECK(same(save(fd), good));
}

TEST(with_a_flipped_bit_is_refused)
{
	size_t i;

	begin("m=1024 k=3");
	for (i = 0; i < good.size; i = next_offset(i)) {
		struct blob blob = copy();

		CONTEXT("byte %zu", i);
		blob.data[i] ^= 1 << i % 8;
		refused(blob, i < 8 ? "not a bloom snapshot" :
			      i < 12 ? "of version" : "damaged");
		CHECK(send_blob(fd, BLOOM_IOC_MERGE, "", blob) < 0);
	}
	FAILS(send_blob(fd, BLOOM_IOC_CREATE_FROM, "new", (struct blob){ good.data, 200 }),
	      EBADMSG);
	FAILS(access("/dev/bloom-new", F_OK), ENOENT);
	CHECK(same(save(fd), good));
}

TEST(with_an_impossible_field_is_refused)
{
	static const struct {
		size_t offset, size;
		const char *at_zero, *at_most;	/* NULL where that is a possible value */
	} fields[] = {
		{ 8, 4, "of version 0", "of version 4294967295" },
		{ 12, 4, "number of layers", "number of layers" },
		{ 16, 4, NULL, "flags" }, { 20, 2, NULL, "impossible hash" },
		{ 22, 2, NULL, "impossible kind" },
		{ 32, 8, "impossible p", "impossible p" }, { 40, 8, NULL, "impossible window" },
		{ 48, 8, NULL, "impossible time" }, { 56, 8, NULL, "impossible time" },
		{ 64, 8, NULL, "count of changes" },
		{ 80, 8, NULL, "impossible time" }, { 88, 8, NULL, "impossible time" },
		{ 96, 1, NULL, "impossible fold" },
		{ 97, 7, NULL, "unused bytes" }, { 112, 8, NULL, "unused bytes" },
		{ 120, 4, "impossible size", "max_bytes" },
		{ 124, 1, "impossible k", "impossible k" },
		{ 125, 7, "impossible n", "impossible n" },
		{ 132, 1, NULL, "unused bytes" }, { 503, 1, NULL, "unused bytes" },
	};
	size_t i;

	begin("m=1024 k=3");
	CHECK(same(forge(0, 0, 0), good));
	for (i = 0; i < ARRAY_SIZE(fields); i++) {
		CONTEXT("offset %zu", fields[i].offset);
		if (fields[i].at_zero)
			refused(forge(fields[i].offset, fields[i].size, 0), fields[i].at_zero);
		refused(forge(fields[i].offset, fields[i].size, -1), fields[i].at_most);
	}
	refused(forge(good.size - 16, 8, -1), "impossible load");
	CHECK(same(save(fd), good));
}

TEST(with_an_impossible_window_is_refused)
{
	begin("m=3072 k=3 window=1h");
	refused(forge(HEAD + 3 * LAYER, 8, -1), "impossible epoch");
	refused(forge(HEAD + 3 * LAYER + 8, 8, -1), "renewed");
	refused(forge(HEAD + 3 * LAYER + 16, 8, -1), "renewed");
	refused(forge(HEAD + 3 * LAYER + 3 * 24, 1, 1), "unused bytes");
}

TEST(with_parts_in_the_wrong_place_is_refused)
{
	struct blob blob;
	uint8_t *sums;

	begin("m=65536 k=3");
	blob = copy();
	sums = blob.data + 4 * PART;
	CHECK(memcmp(blob.data + 2 * PART, blob.data + 3 * PART, PART));
	memcpy(blob.data + 2 * PART, blob.data + 3 * PART, PART);
	memcpy(sums, sums + 8, 8);
	refused(blob, "damaged");
}

/* The module cannot tell a power cut from damage, unless that has left zeros for a sum. */
TEST(in_use_may_have_marks_and_old_sums_but_no_zeros)
{
	struct blob blob;
	uint64_t mark;

	begin("m=65536 k=3 seed=5");
	mark = (5 + 2 * PART) * 0x9e3779b97f4a7c15ULL | 1;
	blob = copy();
	memcpy(blob.data + 4 * PART, &mark, 8);
	refused(blob, "damaged");

	blob = forge(16, 1, good.data[16] | IN_USE);
	memcpy(blob.data + 4 * PART, &mark, 8);
	blob.data[4 * PART + 8] ^= 1;
	EQUAL(control(fd, BLOOM_IOC_CLEAR, "", ""), 0);
	EQUAL(send_blob(fd, BLOOM_IOC_LOAD, "", blob), 0);
	CHECK(same(save(fd), good));
	memset(blob.data + 4 * PART, 0, 8);
	refused(blob, "damaged");
}

TEST(of_each_mode_is_laid_out_as_documented)
{
	static const struct {
		const char *words;
		uint8_t flags, kind;
	} modes[] = {
		{ "m=100000", 0 }, { "n=10", 1 }, { "n=10 p=1e-4", 13 }, { "n=5000 window=1h", 0 },
		{ "n=10 kind=fingerprint", 13, 1 },
	};
	size_t i;

	for (i = 0; i < ARRAY_SIZE(modes); i++) {
		CONTEXT("%s", modes[i].words);
		begin(modes[i].words);
		items(fd, '+', NULL, 0, 5000);
		good = save(fd);
		CHECK(good.data[8] == 4 && same(forge(0, 0, 0), good));
		CHECK(good.data[16] == modes[i].flags && good.data[22] == modes[i].kind);
		CHECK(!close(fd) && !rmmod());

		fd = duplex("");
		EQUAL(send_blob(fd, BLOOM_IOC_LOAD, "", good), 0);
		EQUAL(statistic("p_stated"), !!(modes[i].flags & 4));
		EQUAL(items(fd, '?', NULL, 0, 5000), 5000);
		CHECK(!close(fd) && !rmmod());
	}
}

TEST(abandoned_halfway_changes_nothing)
{
	char *edge = (char *)shared(2 * 4096) + 4096;
	int to, from;

	begin("m=1Mi max_bytes=256Ki");
	munmap(edge, 4096);
	to = control(fd, BLOOM_IOC_LOAD, "", "");
	EQUAL(write(to, good.data, 5000), 5000);
	/* A load in progress counts toward max_bytes. */
	FAILS(control(fd, BLOOM_IOC_CREATE, "more", "m=512"), ENOMEM);
	FAILS(write(to, edge, 100), EFAULT);
	close(to);
	EQUAL(control(fd, BLOOM_IOC_CREATE, "more", "m=512"), 0);
	from = control(fd, BLOOM_IOC_SAVE, "", "");
	FAILS(read(from, edge, 100), EFAULT);
	close(from);
	CHECK(same(save(fd), good));
}

TEST(keeps_its_size_through_a_reload)
{
	static const char *const sizings[] = { "m=100", "m=1000003", "n=10 p=1e-7" };
	static const char *const names[] = { "m", "k", "n", "p", "grow", "seed", "items", "fpr" };
	double before[ARRAY_SIZE(names)];
	uint64_t hits;
	size_t i, j;

	for (i = 0; i < ARRAY_SIZE(sizings); i++) {
		CONTEXT("%s", sizings[i]);
		begin(sizings[i]);
		items(fd, '+', NULL, 0, i ? 5000 : 100);
		good = save(fd);
		hits = items(fd, '?', NULL, 0, 20000);
		for (j = 0; j < ARRAY_SIZE(names); j++)
			before[j] = statistic(names[j]);
		CHECK(!close(fd) && !rmmod());

		insmod("n=5 hash=siphash");
		fd = device(O_RDWR);
		EQUAL(send_blob(fd, BLOOM_IOC_LOAD, "", good), 0);
		EQUAL(items(fd, '?', NULL, 0, 20000), hits);
		for (j = 0; j < ARRAY_SIZE(names); j++)
			EQUAL(statistic(names[j]), before[j]);
		CHECK(same(save(fd), good) && !close(fd) && !rmmod());
	}
}

TEST(of_a_window_ages_while_on_disk)
{
	static const struct {
		int minutes, found;
	} absences[] = { { -600, 20 }, { 59, 20 }, { 91, 0 }, { 100000, 0 } };
	uint64_t saved_at;
	size_t i;

	begin("n=100 p=1e-6 window=1h");
	memcpy(&saved_at, good.data + 56, 8);
	for (i = 0; i < ARRAY_SIZE(absences); i++) {
		struct timespec wall = { saved_at / 1000000000 + absences[i].minutes * 60 };

		EQUAL(clock_settime(CLOCK_REALTIME, &wall), 0);
		EQUAL(send_blob(fd, BLOOM_IOC_LOAD, "", good), 0);
		EQUAL(items(fd, '?', NULL, 0, 20), absences[i].found);
		EQUAL(items(fd, '@', NULL, 0, 20), absences[i].found);
	}
}

TEST(being_read_makes_a_clear_wait)
{
	struct blob blob;
	int from;

	begin("m=1Mi");
	blob = copy();
	from = control(fd, BLOOM_IOC_SAVE, "", "");
	wait_until_asleep(IN_CHILD(close(from); EQUAL(control(fd, BLOOM_IOC_CLEAR, "", ""), 0)));
	EQUAL(read(from, blob.data, blob.size), blob.size);
	CHECK(same(blob, good));
	close(from);
	reap_all();
	EQUAL(statistic("items"), 0);
}
