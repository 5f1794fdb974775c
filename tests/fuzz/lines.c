// SPDX-License-Identifier: GPL-2.0
/* Lines, cut into writes at random: each path against a model, and against the other's bits. */
#include "fuzz.h"

/* A scan reads whole cache lines. */
static u8 text[MAX_TEXT] __aligned(64);
static char wanted[4 * MAX_ITEMS], got[4 * MAX_ITEMS];
static struct set set;

/* Returns the error that stops the text, if any does. */
static int model(size_t size, size_t *answers)
{
	const u8 *line = text, *end = text + size, *next;

	set_clear(&set);
	if (!memcmp(text, "\xef\xbb\xbf", min(size, 3UL)))
		line += 3;
	for (; line < end; line = next + 1) {
		size_t length;
		bool answer;

		next = memchr(line, '\n', end - line) ?: end;
		length = next - line - (next > line && next[-1] == '\r');
		if (!length)
			continue;
		if (!*line || !strchr("+?@", *line))
			return *line == '-' ? -EOPNOTSUPP : -EINVAL;
		if (length - 1 > BLOOM_MAX_ITEM)
			return -EMSGSIZE;
		answer = set_do(&set, *line, line + 1, length - 1);
		if (*line != BLOOM_ADD)
			*answers += sprintf(wanted + *answers, "%d\n", answer);
	}
	return 0;
}

static struct input run(bool vector, size_t size, unsigned int seed, int err, size_t answers)
{
	struct module *module = empty_module(vector);
	size_t at, have = 0, most = 1 << seed % 22;
	ssize_t done = 0;

	for (at = 0; at < size; at += done) {
		done = module_write(module, text + at,
				    min(size - at, 1 + rand_r(&seed) % most + size / 256));
		if (done < 0)
			break;
		have += max(module_read(module, got + have, 1 + rand_r(&seed) % 64), 0L);
	}
	assert(min(done, 0L) == err);
	have += max(module_read(module, got + have, sizeof(got) - have), 0L);
	/* A last line with no end is done at close, where its answer cannot be read. */
	assert(have == answers || (have + 2 == answers && !err && text[size - 1] != '\n'));
	assert(!memcmp(got, wanted, have));
	module_reopen(module);
	return save(module);
}

static void fuzz(struct input input)
{
	unsigned int seed = take(&input, 2);
	size_t size = take_text(&input, text), answers = 0;
	int err = model(size, &answers);
	struct input vector = run(true, size, seed, err, answers);
	struct input portable = run(false, size, seed + 1, err, answers);

	assert(vector.size == portable.size && !memcmp(vector.at, portable.at, vector.size));
	free((void *)vector.at);
	free((void *)portable.at);
}
