/* SPDX-License-Identifier: GPL-2.0 */
/* A chunk of the input, parsed: its records, their items, and the filter's answers. */
#ifndef ITEMS_CHUNK_H
#define ITEMS_CHUNK_H

#include "input/keys.h"
#include "input/reader.h"

enum record_type {
	RECORD_ITEM,
	RECORD_KEYLESS,		/* it lacks the key that was asked for */
	RECORD_HEADER,		/* the header of a CSV list, or a line that repeats it */
	RECORD_EMPTY,		/* an empty line, or one with only blanks in its fields */
};

struct chunk {
	const struct syntax *syntax;	/* short for &raw.syntax */
	struct raw_chunk raw;

	/* Found by chunk_survey(). */
	size_t lines;
	bool has_odd_byte;	/* a NUL, or a carriage return that ends no line */

	/* Found by chunk_find_records() or chunk_split(). */
	size_t record_count;
	uint32_t *starts;	/* of each record in the text, and then the text's end */
	unsigned char *types;	/* each record's enum record_type */

	/* Found by chunk_split(). Plain text can do without. */
	bool is_split;
	struct keys keys;
	uint32_t *offsets, *lengths;	/* of each RECORD_ITEM's item, in chunk_item_text() */
	size_t item_count;
	size_t keyless;
	const char *why_keyless;	/* why the first keyless record has no key */
	/* For each doubt, 1 more than the offset of the first record that raises it; or 0. */
	size_t doubted[DOUBTS];

	/* Item i's answer is bit i % 8 of byte i / 8. */
	unsigned char *answers;

	struct buffer start_buffer, type_buffer, column_buffer, answer_buffer;
};

/* A position in a chunk, as the numbers of the records and of the items before it. */
struct position {
	size_t record, item;
};

void chunk_init(struct chunk *chunk, const struct syntax *syntax);
void chunk_free(struct chunk *chunk);

/* Count the lines of a new raw chunk, and reserve memory for them. If that fails, it is emptied. */
void chunk_survey(struct chunk *chunk);

/* Find the records and their items, once. The chunk ends early if memory for a key runs out. */
void chunk_split(struct chunk *chunk);

/* After chunk_run(), find the records. This is quicker where their items are not needed. */
void chunk_find_records(struct chunk *chunk);

/* Drop record number @record of a chunk that is split, and all that follow it. */
void chunk_cut_at_record(struct chunk *chunk, size_t record);

/* Drop the record that has item number @item, and all that follow it. */
void chunk_cut_at_item(struct chunk *chunk, size_t item);

/* Drop the record that has the byte at @offset, and all that follow it, because of @failure. */
void chunk_fail_at(struct chunk *chunk, size_t offset, const char *failure);

/* Drop all records, because of @failure. */
void chunk_fail(struct chunk *chunk, const char *failure);

/* Do @op on the items, and give how many were *@done. Returns 0, or the filter's error. */
int chunk_run(struct chunk *chunk, struct kbloom *filter, int op, size_t *done);

/* The column of @count items, from number @first on, of a chunk that is split. */
struct kbloom_column chunk_column(const struct chunk *chunk, size_t first, size_t count);

/* Do @op on a @column of the chunk's items, as kbloom_run_column() would. */
int chunk_run_column(const struct chunk *chunk, struct kbloom *filter, int op,
		     const struct kbloom_column *column, unsigned char *answers, size_t *done);

/* Do @op on @count of the items of a chunk that is split, as kbloom_run_items() would. */
int chunk_run_items(struct chunk *chunk, struct kbloom *filter, int op, size_t first, size_t count,
		    unsigned char *answers, size_t *done);

/* How many lines come before @offset in the text. */
size_t chunk_lines_before(const struct chunk *chunk, size_t offset);

/* The offset of the first odd byte, or the text's size. */
size_t chunk_find_odd_byte(const struct chunk *chunk);

static inline const char *chunk_item_text(const struct chunk *chunk)
{
	if (syntax_is_plain(chunk->syntax))
		return chunk->raw.text.data;
	return chunk->keys.made.text;
}

/* The position after the record that is @at. */
static inline struct position chunk_next_position(const struct chunk *chunk, struct position at)
{
	if (chunk->types[at.record] == RECORD_ITEM)
		at.item++;
	at.record++;
	return at;
}

static inline bool chunk_answer(const struct chunk *chunk, size_t item)
{
	return chunk->answers[item / 8] >> item % 8 & 1;
}

static inline void chunk_set_answer(struct chunk *chunk, size_t item)
{
	chunk->answers[item / 8] |= 1 << item % 8;
}

/* How many of the first @count @answers are "present". */
size_t count_hits(const unsigned char *answers, size_t count);

#endif /* ITEMS_CHUNK_H */
