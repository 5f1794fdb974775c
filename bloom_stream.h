/* SPDX-License-Identifier: GPL-2.0 */
/* Between a filter and a file: bytes on their way in, and answers on their way out. */
#ifndef BLOOM_STREAM_H
#define BLOOM_STREAM_H

#include <linux/sizes.h>

#include "bloom.h"

/* Bytes copied in at a time: enough long lines for those of like length to fill a vector. */
#define BLOOM_STREAM_CHUNK	SZ_128K

/* A queue of answers, one bit each, with one writer and any number of readers. */
struct bloom_answers {
	u8 *ring;
	u32 size;		/* in bytes: 0 or a power of two */
	u32 written;		/* answers so far; wraps */
	u32 read;		/* half answers so far, since text has two bytes for each; wraps */
	u32 limit;		/* the most that may be unread */
	struct mutex lock;	/* held by a reader, and by the writer to replace the ring */
};

/* Turns bytes, however they are cut up, into batches for a filter. */
struct bloom_stream {
	struct bloom_filter *filter;
	struct bloom_answers *answers;
	struct bloom_format format;
	bool may_have_mark;	/* a byte-order mark is skipped if it comes next */
	void *memory;		/* the marks, the batch's arrays, then the text */
	__le64 *marks;		/* of the last chunk */
	u8 *base;		/* the text starts less than 64 bytes after this */
	u8 *text;
	u32 size;		/* of the text's buffer */
	u32 held;		/* the text starts with this much of an unfinished line */
	u64 items;		/* done so far */
	struct bloom_batch batch;
};

/* What a write-only file leaves behind; see bloom_parcel.c. */
struct bloom_parcel;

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

/* bloom_answers.c */
void bloom_answers_init(struct bloom_answers *answers, u32 limit);
void bloom_answers_destroy(struct bloom_answers *answers);
int bloom_answers_reserve(struct bloom_answers *answers, u32 count);
void bloom_answers_put(struct bloom_answers *answers, const u8 *answer, u32 count);
ssize_t bloom_answers_get_text(struct bloom_answers *answers, struct iov_iter *to);
int bloom_answers_get_bits(struct bloom_answers *answers, struct iov_iter *to, bool last);

/* bloom_intake.c */
int bloom_intake_chunk(struct bloom_stream *stream, struct iov_iter *from,
		       struct bloom_cursor *cursor);
void bloom_intake_hold(struct bloom_stream *stream, const u8 *line);

/* bloom_stream.c */
void bloom_stream_init(struct bloom_stream *stream, struct bloom_filter *filter,
		       struct bloom_answers *answers, struct bloom_format format);
void bloom_stream_destroy(struct bloom_stream *stream);
int bloom_stream_feed(struct bloom_stream *stream, struct iov_iter *from);
int bloom_stream_finish(struct bloom_stream *stream);

/* bloom_parcel.c */
struct bloom_parcel *bloom_parcel_create(const struct bloom_filter *filter);
struct bloom_answers *bloom_parcel_answers(struct bloom_parcel *parcel);
void bloom_parcel_destroy(struct bloom_parcel *parcel);
void bloom_parcel_leave(struct bloom_parcel *parcel, int err);
struct bloom_parcel *bloom_parcel_collect(const struct bloom_filter *filter, int *err);
void bloom_parcel_forget(const struct bloom_filter *filter);
void bloom_parcel_exit(void);

/* bloom_file.c */
extern const struct file_operations bloom_file_operations;

/* bloom_ioctl.c */
int bloom_ioctl_batch(struct bloom_filter *filter, fmode_t mode,
		      struct bloom_batch_args __user *user);

/* bloom_control.c */
int bloom_control(struct bloom_device *device, unsigned int command,
		  struct bloom_control_args __user *user);

#endif /* BLOOM_STREAM_H */
