/* SPDX-License-Identifier: GPL-2.0 */
/* Sizing words, on their way to the library, which judges them. */
#ifndef WORDS_H
#define WORDS_H

#include <kbloom.h>

/* A new string of all @count of them, with a space between each two. */
char *words_join(char *const *words, int count);

/* What they would give. Dies if they are bad, with a message that starts with @where. */
struct kbloom_stats words_size(const char *where, const char *words);

/* The same, and also dies unless they choose the rate or the memory, as a new filter's must. */
struct kbloom_stats words_size_new(const char *where, const char *words);

#endif /* WORDS_H */
