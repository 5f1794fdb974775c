/* SPDX-License-Identifier: GPL-2.0 */
/* The queue of answers that wait to be read. */
#ifndef BLOOM_KERNEL_ANSWERS_H
#define BLOOM_KERNEL_ANSWERS_H

#include <linux/uio.h>

#include "../filter/stream.h"

/* A queue of answers, one bit each. Its user does the locking. */
struct bloom_answers {
	struct bloom_sink sink;
	u8 *ring;
	u32 size;		/* in bytes: 0 or a power of two */
	u32 written;		/* answers so far; wraps */
	u32 read;		/* half answers so far, since text has two bytes for each; wraps */
	u32 limit;		/* the most that may be unread */
};

static inline u32 bloom_answers_unread_halves(const struct bloom_answers *answers)
{
	return answers->written * 2 - answers->read;
}

static inline u32 bloom_answers_unread(const struct bloom_answers *answers)
{
	return DIV_ROUND_UP(bloom_answers_unread_halves(answers), 2);
}

int bloom_answers_grow(struct bloom_answers *answers, u32 size);

/* As the reserve() of a sink. */
static inline int bloom_answers_reserve(struct bloom_answers *answers, u32 count)
{
	u32 unread = bloom_answers_unread(answers), size;

	count = min(count, answers->limit - unread);
	/* Either end may be in the middle of a byte. */
	size = (unread + count) / 8 + 3;
	if (unlikely(size > answers->size) && bloom_answers_grow(answers, size))
		return -ENOMEM;
	return count;
}

static inline void bloom_answers_put(struct bloom_answers *answers, const u8 *each, u32 count)
{
	bloom_pack_answers(answers->ring, answers->size - 1, answers->written, each, count);
	answers->written += count;
}

void bloom_answers_init(struct bloom_answers *answers, u32 limit);
void bloom_answers_destroy(struct bloom_answers *answers);
ssize_t bloom_answers_get_text(struct bloom_answers *answers, struct iov_iter *to, bool partly);
int bloom_answers_expect(struct bloom_answers *answers, u8 op, struct iov_iter *to, u32 count);
int bloom_answers_get_bits(struct bloom_answers *answers, struct iov_iter *to, bool last);

#endif /* BLOOM_KERNEL_ANSWERS_H */
