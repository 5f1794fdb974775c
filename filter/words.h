/* SPDX-License-Identifier: GPL-2.0 */
/* What users type: sizing words, counts and names. */
#ifndef BLOOM_WORDS_H
#define BLOOM_WORDS_H

#include "sizing.h"

int bloom_parse_count(const char *word, const char *text, u64 min, u64 max, u64 *count,
		      struct bloom_why *why);
int bloom_sizing_set(struct bloom_sizing *sizing, const char *word, const char *text,
		     struct bloom_why *why);
int bloom_sizing_parse(struct bloom_sizing *sizing, char *words, struct bloom_why *why);
int bloom_check_name(const char *name, struct bloom_why *why);

#endif /* BLOOM_WORDS_H */
