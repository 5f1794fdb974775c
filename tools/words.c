// SPDX-License-Identifier: GPL-2.0
/* Sizing words, on their way to the library, which judges them. */
#include <stdio.h>

#include "report.h"
#include "words.h"

char *words_join(char *const *words, int count)
{
	char *text;
	size_t size;
	FILE *stream = open_memstream(&text, &size);
	int i;

	for (i = 0; stream && i < count; i++)
		fprintf(stream, "%s%s", i ? " " : "", words[i]);
	if (!stream || fclose(stream))
		die("out of memory");
	return text;
}

static struct kbloom_stats size(const char *where, const char *words, bool must_choose)
{
	struct kbloom_stats stats;
	int chosen = kbloom_size(words, &stats);

	if (chosen < 0)
		die("%s%s", where, kbloom_error());
	if (must_choose && !chosen)
		die("%sgive p, the false-positive rate that you can bear (as in n=1M p=1e-6), or m, or kind=fingerprint",
		    where);
	return stats;
}

struct kbloom_stats words_size(const char *where, const char *words)
{
	return size(where, words, false);
}

struct kbloom_stats words_size_new(const char *where, const char *words)
{
	return size(where, words, true);
}
