// SPDX-License-Identifier: GPL-2.0
/*
 * The library's file reader. A good snapshot is edited, before it is opened and
 * while it is open. Each question must get the good one's answer, or an error. Only
 * bytes that are changed in place, after a question may have checked them, can spoil that.
 */
#include <assert.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../../include/kbloom.h"

#define ITEMS	1500
#define PART	4096

static const char *const sizings[] = {
	"m=400k k=12 seed=1",
	"n=100 p=1e-3 seed=1",
	"n=2000 p=1e-3 window=7d seed=1",
	"n=1500 kind=fingerprint grow=0 seed=1",
	"n=200 kind=fingerprint seed=1",
	"p=1e-9 kind=static seed=1",
};

#define SIZINGS	(sizeof(sizings) / sizeof(*sizings))

/* A snapshot of the first ITEMS numbers, and its answers to twice as many. */
static struct sample {
	unsigned char *bytes;
	size_t size;
	bool answers[2 * ITEMS];
} samples[SIZINGS];

static const unsigned char *input, *input_end;
static uint32_t numbers[2 * ITEMS];
static char path[32];
static int fd;
static bool has_asked, is_spoilt;

static size_t take(int bytes)
{
	size_t value = 0;

	while (bytes-- && input < input_end)
		value = value << 8 | *input++;
	return value;
}

static void make_sample(struct sample *sample, const char *words)
{
	bool is_static = strstr(words, "static");
	struct kbloom *filter = is_static ? kbloom_gather(words, NULL) : kbloom_new(words);
	size_t i;

	for (i = 0; i < ITEMS; i++)
		assert(!kbloom_add(filter, &numbers[i], sizeof(*numbers)));
	if (is_static) {
		struct kbloom *list = filter;

		filter = kbloom_build(list);
		kbloom_close(list);
	}
	for (i = 0; i < 2 * ITEMS; i++)
		sample->answers[i] = kbloom_ask(filter, &numbers[i], sizeof(*numbers));
	sample->bytes = kbloom_to_bytes(filter, &sample->size);
	kbloom_close(filter);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	size_t i;

	for (i = 0; i < 2 * ITEMS; i++)
		numbers[i] = i;
	for (i = 0; i < SIZINGS; i++)
		make_sample(&samples[i], sizings[i]);
	fd = memfd_create("snapshot", 0);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return 0;
}

static void put(const void *bytes, size_t size, size_t offset)
{
	assert(pwrite(fd, bytes, size, offset) == size);
}

/* The header, the checksums and the tail are small, so they get a share of their own. */
static size_t take_offset(const struct sample *sample)
{
	size_t where = take(1) % 4, offset = take(2);

	if (where < 2)
		return where ? sample->size - 1 - offset % 200 : offset % 200;
	return offset % sample->size;
}

static void edit(const struct sample *sample)
{
	static const unsigned char zeros[PART];
	size_t how = take(1) % 6, to = take_offset(sample), from;

	is_spoilt |= has_asked && (how < 2 || how == 4);
	switch (how) {
	case 0:
		put(&(unsigned char){ sample->bytes[to] ^ take(1) }, 1, to);
		break;
	case 1:
		put(zeros, take(2) % (PART + 1), to);
		break;
	case 2:
		assert(!ftruncate(fd, to));
		break;
	case 3:
		/* What was cut off comes back as zeros. */
		assert(!ftruncate(fd, sample->size));
		break;
	case 4:
		from = take(1) % (sample->size / PART);
		put(sample->bytes + from * PART, PART, to / PART * PART);
		break;
	default:
		put(sample->bytes, sample->size, 0);
	}
}

/* Returns 0, or the error that a question got. */
static int ask(struct kbloom *file, const struct sample *sample)
{
	size_t i, first = take(2) % (2 * ITEMS), count = take(1) % 3 ? take(1) % 4 : 2 * ITEMS;
	unsigned char answers[2 * ITEMS / 8];
	struct kbloom_batch batch = {
		.op = KBLOOM_ASK, .width = sizeof(*numbers), .text = &numbers[first],
		.answers = answers, .answers_size = sizeof(answers),
	};
	int result = kbloom_ask(file, &numbers[first], sizeof(*numbers));

	has_asked = true;
	if (result < 0)
		return result;
	assert(is_spoilt || result == sample->answers[first]);
	count = count < 2 * ITEMS - first ? count : 2 * ITEMS - first;
	batch.size = count * sizeof(*numbers);
	result = kbloom_run(file, &batch);
	assert(result || batch.done == count);
	for (i = 0; i < batch.done && !is_spoilt; i++)
		assert((answers[i / 8] >> i % 8 & 1) == sample->answers[first + i]);
	return result;
}

static bool is_intact(const struct sample *sample)
{
	unsigned char *bytes = malloc(sample->size + 1);
	bool intact = pread(fd, bytes, sample->size + 1, 0) == sample->size &&
		      !memcmp(bytes, sample->bytes, sample->size);

	free(bytes);
	return intact;
}

int LLVMFuzzerTestOneInput(const unsigned char *data, size_t size)
{
	const struct sample *sample;
	struct kbloom *file;
	size_t edits;

	has_asked = false;
	is_spoilt = false;
	input = data;
	input_end = data + size;
	sample = &samples[take(1) % SIZINGS];
	assert(!ftruncate(fd, 0));
	put(sample->bytes, sample->size, 0);
	for (edits = take(1) % 3; edits; edits--)
		edit(sample);
	assert(!lseek(fd, 0, SEEK_SET));
	assert((kbloom_verify(fd) > 0) == is_intact(sample));

	file = kbloom_open_file(path, 0);
	assert(file || !is_intact(sample));
	while (file && input < input_end) {
		int err = ask(file, sample);

		assert(!err || err == -EBADMSG || err == -EPROTONOSUPPORT);
		assert(!err || !is_intact(sample));
		if (take(1) % 2)
			edit(sample);
	}
	kbloom_close(file);
	return 0;
}
