/* SPDX-License-Identifier: GPL-2.0 */
/* The queue of answers that wait to be read. */
#ifndef BLOOM_KERNEL_ANSWERS_H
#define BLOOM_KERNEL_ANSWERS_H

#include <linux/uio.h>

#include "../filter/sink.h"

/* A queue of answers, one bit each, with one writer and any number of readers. */
struct bloom_answers {
	struct bloom_sink sink;
	u8 *ring;
	u32 size;		/* in bytes: 0 or a power of two */
	u32 written;		/* answers so far; wraps */
	u32 read;		/* half answers so far, since text has two bytes for each; wraps */
	u32 limit;		/* the most that may be unread */
	struct mutex lock;	/* held by a reader, and by the writer to replace the ring */
};

static inline u32 bloom_answers_unread_halves(const struct bloom_answers *answers)
{
	/* Pairs with the stores that move each end, after the bits in between are done with. */
	u32 read = smp_load_acquire(&answers->read);

	return smp_load_acquire(&answers->written) * 2 - read; /* likewise */
}

static inline u32 bloom_answers_unread(const struct bloom_answers *answers)
{
	return DIV_ROUND_UP(bloom_answers_unread_halves(answers), 2);
}

void bloom_answers_init(struct bloom_answers *answers, u32 limit);
void bloom_answers_destroy(struct bloom_answers *answers);
ssize_t bloom_answers_get_text(struct bloom_answers *answers, struct iov_iter *to);
int bloom_answers_get_bits(struct bloom_answers *answers, struct iov_iter *to, bool last);

#endif /* BLOOM_KERNEL_ANSWERS_H */
