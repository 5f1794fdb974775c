// SPDX-License-Identifier: GPL-2.0
/*
 * Keys, and any number of editions of them. Edition 0 is the file's own lines.
 * Each other one swaps letters and digits by a permutation of its own, so its
 * items are new to a filter, yet have the same lengths and punctuation.
 */
#include <err.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "huge.h"
#include "keys.h"

#define MOST_BYTES	(64 << 20)

struct alphabet {
	char of[256];
};

static struct alphabet alphabet_for(unsigned int edition)
{
	static const unsigned char swapped[] =
		"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
	unsigned short state[3] = { 1, edition, edition >> 16 };
	struct alphabet alphabet;
	size_t i;

	for (i = 0; i < sizeof(alphabet.of); i++)
		alphabet.of[i] = i;
	for (i = sizeof(swapped) - 1; edition && i > 1; i--) {
		char *last = &alphabet.of[swapped[i - 1]];
		char *other = &alphabet.of[swapped[nrand48(state) % i]], kept = *last;

		*last = *other;
		*other = kept;
	}
	return alphabet;
}

static void translate(char *to, const char *from, size_t size, const struct alphabet *alphabet)
{
	size_t i;

#pragma GCC unroll 8
	for (i = 0; i < size; i++)
		to[i] = alphabet->of[(unsigned char)from[i]];
}

void keys_open(struct keys *keys, const char *path, size_t lines)
{
	struct work *all = &keys->all;
	FILE *file = fopen(path, "r");
	char *line = NULL;
	size_t room = 0;

	if (!file)
		err(1, "%s", path);
	keys->name = basename(path);
	keys->starts = calloc(lines + 1, sizeof(*keys->starts));
	*all = (struct work){ .text = huge_alloc(MOST_BYTES), .bare = huge_alloc(MOST_BYTES) };
	while (all->lines < lines) {
		ssize_t size = getline(&line, &room, file);

		if (size < 0 || line[size - 1] != '\n')
			errx(1, "%s is too short: it has %zu lines, and %zu are needed", path,
			     all->lines, lines);
		if (all->size + size >= MOST_BYTES)
			errx(1, "%s: %zu lines must fit in %d MiB", path, lines, MOST_BYTES >> 20);
		memcpy(all->text + all->size + 1, line, size);
		memcpy(all->bare + all->bare_size, line, size);
		all->size += size + 1;
		all->bare_size += size;
		keys->starts[++all->lines] = all->bare_size;
	}
	free(line);
	fclose(file);
}

struct work keys_edition(const struct keys *keys, unsigned int edition, char op)
{
	struct alphabet alphabet = alphabet_for(edition);
	struct work work = keys->all;
	static char *text, *bare;
	size_t i;

	work.op = op;
	work.text = text = text ?: huge_alloc(MOST_BYTES);
	work.bare = bare = bare ?: huge_alloc(MOST_BYTES);
	alphabet.of[0] = op;
	translate(text, keys->all.text, work.size, &alphabet);
	translate(bare, keys->all.bare, work.bare_size, &alphabet);
	for (i = 0; !op && i < work.lines; i++)
		text[keys->starts[i] + i] = "+?@"[random() % 3];
	return work;
}

struct work keys_part(const struct keys *keys, size_t part, size_t parts)
{
	size_t first = keys->all.lines * part / parts, end = keys->all.lines * (part + 1) / parts;

	return (struct work){
		.op = '+', .lines = end - first, .bare = keys->all.bare + keys->starts[first],
		.bare_size = keys->starts[end] - keys->starts[first],
	};
}

/* What stands before and after the key in a line, and what the key must not contain. */
static const struct format {
	const char *name, *before, *after, *banned;
	const char *after_half;		/* if set, a random half of the lines end so */
} formats[] = {
	{ "plain", "", "\n", "" },
	{ "halved", "", "\n", "", "~\n" },
	{ "fields", "1767225600 ", " GET 200\n", " \t" },
	{ "json", "{\"time\":1767225600,\"key\":\"", "\",\"status\":200}\n", "\"\\\t" },
	{ }
};

/* New keys come in order, and at random among them come repeats of any earlier one. */
void keys_print(const char *path, const char *format_name, size_t lines, size_t distinct)
{
	size_t editions = distinct / MOST_LINES + 1, seen = 0, i;
	struct alphabet *alphabets = calloc(editions, sizeof(*alphabets));
	const struct format *format = formats;
	char *key = huge_alloc(MOST_BYTES);
	const char *banned;
	struct keys keys;

	while (strcmp(format->name, format_name))
		if (!(++format)->name)
			errx(2, "%s: no such format", format_name);
	keys_open(&keys, path, distinct < MOST_LINES ? distinct : MOST_LINES);
	for (i = 0; i < editions; i++) {
		alphabets[i] = alphabet_for(i);
		for (banned = format->banned; *banned; banned++)
			alphabets[i].of[(int)*banned] = '_';
	}
	setvbuf(stdout, huge_alloc(1 << 20), _IOFBF, 1 << 20);
	for (; lines; lines--) {
		bool new = !seen || lrand48() % lines < distinct - seen;
		size_t number = new ? seen++ : lrand48() % seen;
		const size_t *start = &keys.starts[number % MOST_LINES];
		size_t size = start[1] - start[0] - 1;
		bool other = format->after_half && lrand48() % 2;

		translate(key, keys.all.bare + *start, size, &alphabets[number / MOST_LINES]);
		fputs_unlocked(format->before, stdout);
		fwrite_unlocked(key, 1, size, stdout);
		fputs_unlocked(other ? format->after_half : format->after, stdout);
	}
	if (fclose(stdout))
		err(1, "cannot write the list");
}
