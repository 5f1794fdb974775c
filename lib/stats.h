/* SPDX-License-Identifier: GPL-2.0 */
/* Sizing words and statistics, between the core's forms and the caller's. */
#ifndef KB_STATS_H
#define KB_STATS_H

#include <kbloom.h>

#include "../filter/sizing.h"

struct kb_text {
	char text[48];
};

int kb_parse_words(const char *words, struct bloom_sizing *sizing);
void kb_convert_stats(struct kbloom_stats *stats, const struct bloom_stats *s);
void kb_collect_stats(struct kbloom_stats *stats, const char *name,
		      bool (*read)(const char *name, const char *file, struct kb_text *value));

#endif /* KB_STATS_H */
