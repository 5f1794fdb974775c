/* SPDX-License-Identifier: GPL-2.0 */
/* The sentence for a thread's last failure. */
#ifndef KB_ERROR_H
#define KB_ERROR_H

#include "../filter/words.h"

/* Each leaves a sentence for kbloom_error(), and returns the negative errno @err. */
__printf(2, 3) int kb_fail(int err, const char *fmt, ...);
/* The sentence ends with what strerror() says of @err. */
__printf(2, 3) int kb_fail_system(int err, const char *fmt, ...);
/* The core's sentence, after the name of the file that it is @about, if any. */
int kb_fail_why(int err, const char *about, const struct bloom_why *why);
int kb_no_memory(void);
int kb_check_flags(unsigned int flags, unsigned int known);

/* How a public function that returns a pointer fails. */
static inline void *kb_null(int err)
{
	errno = -err;
	return NULL;
}

#endif /* KB_ERROR_H */
