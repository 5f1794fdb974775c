// SPDX-License-Identifier: GPL-2.0
/* The best memory that a peer could ask for. */
#include <err.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/uio.h>

#include "huge.h"

#define HUGE_PAGE	(2 << 20)

void *huge_alloc(size_t size)
{
	size_t mapped = size + 2 * HUGE_PAGE;
	char *base = mmap(NULL, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *memory = base + HUGE_PAGE - (uintptr_t)base % HUGE_PAGE;

	if (base == MAP_FAILED)
		err(1, "%zu bytes", size);
	madvise(base, mapped, MADV_HUGEPAGE);
	/* After a fork, the next contender would pay for copy-on-write faults. */
	madvise(base, mapped, MADV_DONTFORK);
	((struct iovec *)memory)[-1] = (struct iovec){ base, mapped };
	return memory;
}

void huge_free(void *memory)
{
	munmap(((struct iovec *)memory)[-1].iov_base, ((struct iovec *)memory)[-1].iov_len);
}
