/* SPDX-License-Identifier: GPL-2.0 */
/* Numbers and names as users type them, and the sentence that they get with an error. */
#ifndef BLOOM_WORDS_H
#define BLOOM_WORDS_H

#include "chance.h"
#include "deps.h"

struct bloom_why {
	char text[200];
};

/* Returns @err. @why may be NULL. */
__printf(3, 4) int bloom_refuse(struct bloom_why *why, int err, const char *fmt, ...);

#define BLOOM_MIN_P		(BLOOM_CERTAIN / 1000000000)
#define BLOOM_MAX_P		(BLOOM_CERTAIN / 4)
#define BLOOM_MAX_WINDOW	(3650U * 24 * 60 * 60)

int bloom_parse_count(const char *word, const char *text, u64 min, u64 max, u64 *count,
		      struct bloom_why *why);
int bloom_parse_rate(const char *text, u64 *chance, struct bloom_why *why);
int bloom_parse_window(const char *text, u32 *seconds, struct bloom_why *why);
int bloom_parse_switch(const char *word, const char *text, bool *on, struct bloom_why *why);
int bloom_check_name(const char *name, struct bloom_why *why);

#endif /* BLOOM_WORDS_H */
