// SPDX-License-Identifier: GPL-2.0
/* Lines, cut into writes at random: each path against a model, and against the other's bits. */
#include "fuzz.h"

/* Pages are read in whole cache lines. */
static u8 text[MAX_TEXT] __aligned(64);
static char wanted[4 * MAX_ITEMS], got[4 * MAX_ITEMS];
/* No write may end here, in the middle of a line that it would have to answer. */
static bool uncuttable[MAX_TEXT];
static struct set set;
static bool deletes, allows_bpf;

/* Returns the error that stops the text, if any does. */
static int model(size_t size, size_t *answers)
{
	const u8 *line = text, *end = text + size, *next;

	set_clear(&set);
	memset(uncuttable, 0, size + 1);
	for (; line < end; line = next + 1) {
		struct input item;
		bool answer, direct;
		u8 op;

		next = memchr(line, '\n', end - line) ?: end;
		item = trimmed(line, next - line);
		if (!item.size)
			continue;
		op = *item.at;
		if (!op || !strchr("+?@-!=", op))
			return -EINVAL;
		direct = op == BLOOM_CLAIM_NOW || op == BLOOM_ASK_NOW;
		memset(uncuttable + (line - text) + 1, direct, next - line);
		if (item.size - 1 > BLOOM_MAX_ITEM || next - line > BLOOM_MAX_ITEM + 64)
			return -EMSGSIZE;
		if (op == BLOOM_DELETE && !deletes)
			return -EOPNOTSUPP;
		if (direct && next == end)
			return -EINVAL;
		if (op == BLOOM_CLAIM_NOW && set_do(&set, BLOOM_CLAIM, item.at + 1, item.size - 1))
			return -EEXIST;
		if (op == BLOOM_ASK_NOW && !set_do(&set, BLOOM_ASK, item.at + 1, item.size - 1))
			return -ENOENT;
		if (direct)
			continue;
		answer = set_do(&set, op, item.at + 1, item.size - 1);
		if (is_answered(op))
			*answers += sprintf(wanted + *answers, "%d\n", answer);
	}
	return 0;
}

static struct input run(bool vector, size_t size, unsigned int seed, int err, size_t answers)
{
	struct module *module = empty_module(vector, deletes);
	size_t at, have = 0, most = 1 << seed % 22;
	ssize_t done = 0;

	assert(!module_allow_bpf(module, allows_bpf));
	for (at = 0; at < size; at += done) {
		size_t end = min(size, at + 1 + rand_r(&seed) % most + size / 256);

		while (end < size && uncuttable[end])
			end++;
		done = module_write(module, text + at, end - at);
		if (done < 0)
			break;
		have += max(module_read(module, got + have, 1 + rand_r(&seed) % 64), 0L);
	}
	/* A line may be wrong in two ways, or end at close in the middle of a byte-order mark. */
	assert(min(done, 0L) == err || (err == -EMSGSIZE && done == -EOPNOTSUPP) ||
	       (err == -EINVAL && done >= 0 && strchr("\xef\xbb", text[size - 1])));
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
	struct input vector, portable;
	int err;

	deletes = seed >> 8 & 1;
	/* Seldom, as a spare layer takes long to plan. */
	allows_bpf = (seed >> 9 & 7) == 7;
	err = model(size, &answers);
	vector = run(true, size, seed, err, answers);
	portable = run(false, size, seed + 1, err, answers);
	assert(vector.size == portable.size && !memcmp(vector.at, portable.at, vector.size));
	free((void *)vector.at);
	free((void *)portable.at);
}
