// SPDX-License-Identifier: GPL-2.0
/* The sentence for a thread's last failure. */
#include <kbloom.h>

#include "error.h"

static _Thread_local char sentence[PATH_MAX + 512];

const char *kbloom_error(void)
{
	return sentence;
}

int kb_fail(int err, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	vsnprintf(sentence, sizeof(sentence), fmt, args);
	va_end(args);
	return err;
}

int kb_fail_system(int err, const char *fmt, ...)
{
	va_list args;
	size_t used;

	va_start(args, fmt);
	vsnprintf(sentence, sizeof(sentence), fmt, args);
	va_end(args);
	used = strlen(sentence);
	errno = -err;
	snprintf(sentence + used, sizeof(sentence) - used, ": %m");
	return err;
}

int kb_fail_why(int err, const char *about, const struct bloom_why *why)
{
	return about ? kb_fail(err, "%s: %s", about, why->text) : kb_fail(err, "%s", why->text);
}

int kb_no_memory(void)
{
	return kb_fail(-ENOMEM, "there is not enough memory");
}

int kb_check_flags(unsigned int flags, unsigned int known)
{
	if (flags & ~known)
		return kb_fail(-EINVAL, "this call does not take the flags %#x", flags & ~known);
	return 0;
}
