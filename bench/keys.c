// SPDX-License-Identifier: GPL-2.0
/* Keys, made up or read from a file, and the texts that every contender gets. */
#include <err.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench.h"

#define MOST_BYTES	(32 << 20)
/* Few keys are repeated up to this, or the system call would weigh more than the work. */
#define LEAST_BYTES	(8 << 20)
#define LONGEST		4000

/* Even keys are added, and odd ones never. */
static char **keys;
static size_t key_count;

static void letters(char *to, size_t count, const char *alphabet)
{
	size_t choices = strlen(alphabet);

	while (count--)
		*to++ = alphabet[random() % choices];
	*to = '\0';
}

static void make_key(const char *kind, size_t i, char *key)
{
	static const char path[] = "abcdefghijklmnopqrstuvwxyz/-";

	if (!strcmp(kind, "ids")) {
		sprintf(key, "user%07zu", i);
	} else if (!strcmp(kind, "urls")) {
		key += sprintf(key, "https://www.site%ld.example/%zu/", random() % 5000, i);
		letters(key, 4 + random() % 32, path);
	} else if (!strcmp(kind, "digests")) {
		letters(key, 40, "0123456789abcdef");
	} else {
		/* A Pareto tail: half are under 80 bytes, and one in 100 is over 800. */
		double length = 45 / pow(1 - drand48(), 0.625);

		key += sprintf(key, "%zu ", i);
		letters(key, fmin(length, LONGEST), "abcdefghijklmnopqrstuvwxyz    =:");
	}
}

/* @kind is ids, urls, digests, logs or a path to distinct lines. Returns the lines of a work. */
size_t keys_open(const char *kind, size_t most)
{
	FILE *file = strchr(kind, '/') ? fopen(kind, "r") : NULL;
	size_t bytes = 0;
	char *key;

	if (strchr(kind, '/') && !file)
		err(1, "%s", kind);
	if (keys)
		huge_free(keys);
	keys = huge_alloc(2 * most * sizeof(*keys) + 2 * MOST_BYTES + LONGEST + 64);
	key = (char *)(keys + 2 * most);
	key_count = 0;
	srandom(1);
	srand48(1);
	while (key_count < 2 * most && bytes < 2 * MOST_BYTES) {
		if (!file)
			make_key(kind, key_count, key);
		else if (fscanf(file, " %4000[^\r\n]", key) != 1)
			break;
		keys[key_count++] = key;
		bytes += strlen(key) + 1;
		key += strlen(key) + 1;
	}
	if (file)
		fclose(file);
	return key_count / 2;
}

int keys_print(const char *kind, size_t count, const char *path, const char *other_path)
{
	FILE *files[2] = { fopen(path, "w"), fopen(other_path, "w") };
	char key[LONGEST + 64];
	size_t i;

	for (i = 0; i < 2 * count; i++) {
		make_key(kind, i, key);
		if (!files[i % 2] || fprintf(files[i % 2], "%s\n", key) < 0)
			err(1, "cannot write the keys");
	}
	return fclose(files[0]) || fclose(files[1]);
}

void work_make(struct work *work, char op, bool absent)
{
	size_t i, size = 0, times;
	char *text, *bare;

	for (i = absent; i < key_count; i += 2)
		size += strlen(keys[i]) + 2;
	times = fmax(1, fmin(LEAST_BYTES / size, MOST_LINES / (key_count / 2)));
	*work = (struct work){ op, times * (key_count / 2), huge_alloc(times * size),
			       huge_alloc(times * size) };
	text = work->text;
	bare = work->bare;
	for (i = 0; i < work->lines; i++) {
		const char *key = keys[i % (key_count / 2) * 2 + absent];

		*text++ = op ?: "+?@"[random() % 3];
		text = stpcpy(text, key);
		bare = stpcpy(bare, key);
		*text++ = '\n';
		*bare++ = '\n';
	}
	work->size = text - work->text;
	work->bare_size = bare - work->bare;
}

void work_free(struct work *work)
{
	huge_free(work->text);
	huge_free(work->bare);
}
