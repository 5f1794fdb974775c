// SPDX-License-Identifier: GPL-2.0
/* The queue of answers that wait to be read: a ring of bits that grows as needed. */
#include <linux/log2.h>
#include <linux/sched.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "answers.h"

/* The ring is followed by a buffer of this size, in which a read turns answers into text. */
static u32 text_size(u32 ring_size)
{
	return min_t(u32, ring_size, SZ_4K);
}

/* Make the ring at least @size bytes. */
int bloom_answers_grow(struct bloom_answers *answers, u32 size)
{
	u8 *ring;
	u32 i;

	size = roundup_pow_of_two(max(size, 64U));
	ring = kvzalloc(size + text_size(size), GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!ring)
		return -ENOMEM;
	/* An answer's place is its number modulo the size, so copies of the old ring keep all. */
	for (i = 0; answers->size && i < size; i += answers->size)
		memcpy(ring + i, answers->ring, answers->size);
	kvfree(answers->ring);
	answers->ring = ring;
	answers->size = size;
	return 0;
}

static int answers_reserve(struct bloom_sink *sink, u32 count)
{
	return bloom_answers_reserve(container_of(sink, struct bloom_answers, sink), count);
}

static void answers_put(struct bloom_sink *sink, const u8 *each, u32 count)
{
	bloom_answers_put(container_of(sink, struct bloom_answers, sink), each, count);
}

void bloom_answers_init(struct bloom_answers *answers, u32 limit)
{
	*answers = (struct bloom_answers){
		.sink = { .reserve = answers_reserve, .put = answers_put },
		.limit = limit,
	};
}

void bloom_answers_destroy(struct bloom_answers *answers)
{
	kvfree(answers->ring);
}

/*
 * The text of each four answers. The product and the mask move bit i to the lowest bit of
 * byte 2i, where it turns a '0' of "0\n0\n0\n0\n" into a '1'.
 */
#define SPELL(four)	cpu_to_le64(((four) * 0x0000200040008001ULL & 0x0001000100010001ULL) | \
				    0x0a300a300a300a30ULL)
#define SPELL_4(from)	SPELL(from), SPELL((from) + 1), SPELL((from) + 2), SPELL((from) + 3)
static const __le64 spelling[16] = { SPELL_4(0), SPELL_4(4), SPELL_4(8), SPELL_4(12) };

/*
 * Returns the bytes copied, which is 0 only if there is no answer. It takes no page fault: at a
 * missing page it stops short if @partly allows, and else takes nothing and returns -EFAULT.
 */
ssize_t bloom_answers_get_text(struct bloom_answers *answers, struct iov_iter *to, bool partly)
{
	size_t left = min_t(size_t, bloom_answers_unread_halves(answers), iov_iter_count(to));
	size_t done = 0;

	while (left) {
		u32 i, skip = answers->read % 16, copied;
		u32 piece = min_t(size_t, left, text_size(answers->size) - skip);
		u32 at = answers->read / 16, mask = answers->size - 1;
		const u8 *ring = answers->ring;
		__le64 *text = (__le64 *)(ring + answers->size);

		for (i = 0; i * 8 < skip + piece; i += 2) {
			u8 eight = ring[at++ & mask];

			text[i] = spelling[eight & 15];
			text[i + 1] = spelling[eight >> 4];
		}
		pagefault_disable();
		copied = copy_to_iter((u8 *)text + skip, piece, to);
		pagefault_enable();
		answers->read += copied;
		done += copied;
		left -= copied;
		if (!left || copied < piece)
			break;
		cond_resched();
	}
	if (likely(!left) || (done && partly))
		return done;
	answers->read -= done;
	iov_iter_revert(to, done);
	return -EFAULT;
}

/*
 * Allow the next @count answers to @op, as far as @to has room for their bits.
 * A claim cannot be repeated, so for claims that room is first tried with zeros.
 */
int bloom_answers_expect(struct bloom_answers *answers, u8 op, struct iov_iter *to, u32 count)
{
	/* Either end may be in the middle of a byte. */
	size_t room = min_t(size_t, iov_iter_count(to), count / 8 + 2), zeroed;

	answers->limit = room * 8;
	if (!(op & BLOOM_CLAIMS))
		return 0;
	zeroed = iov_iter_zero(room, to);
	iov_iter_revert(to, zeroed);
	return zeroed < room ? -EFAULT : 0;
}

/* Copy out the whole bytes, and a partial one if @last. */
int bloom_answers_get_bits(struct bloom_answers *answers, struct iov_iter *to, bool last)
{
	u32 unread = bloom_answers_unread(answers);
	u32 left = last ? DIV_ROUND_UP(unread, 8) : unread / 8;

	while (left) {
		const u8 *from = answers->ring + (answers->read / 16 & (answers->size - 1));
		u32 piece = min_t(u32, left, answers->ring + answers->size - from);

		if (copy_to_iter(from, piece, to) < piece)
			return -EFAULT;
		answers->read += piece * 16;
		left -= piece;
	}
	return 0;
}
