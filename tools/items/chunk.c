// SPDX-License-Identifier: GPL-2.0
/* Parsing a chunk into records and items, cutting it short, and giving its items to the filter. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "chunk.h"
#include "input/records.h"

/*
 * The compiler makes vector code of a loop that has a fixed length, 8-bit sums and no branch,
 * which is why count_separators() and is_odd() do arithmetic on comparisons.
 * That halves the time of "check".
 */
#define STRIDE	128

void chunk_init(struct chunk *chunk, const struct syntax *syntax)
{
	*chunk = (struct chunk){ .syntax = &chunk->raw.syntax, .raw.syntax = *syntax };
	keys_init(&chunk->keys, syntax);
}

void chunk_free(struct chunk *chunk)
{
	keys_free(&chunk->keys);
	free(chunk->raw.text.data);
	free(chunk->raw.header.data);
	free(chunk->start_buffer.data);
	free(chunk->type_buffer.data);
	free(chunk->column_buffer.data);
	free(chunk->answer_buffer.data);
}

/* A NUL, or a carriage return that ends no line. */
static bool is_odd(const char *byte)
{
	return (byte[0] == '\0') | ((byte[0] == '\r') & (byte[1] != '\n'));
}

/* Count the separators in @size bytes, and note any odd byte. One more byte is looked at. */
static size_t count_separators(const char *text, size_t size, char separator, bool *odd)
{
	size_t count = 0;

	for (; size >= STRIDE; size -= STRIDE, text += STRIDE) {
		uint8_t separators = 0, odd_bytes = 0;

		for (size_t i = 0; i < STRIDE; i++) {
			separators += text[i] == separator;
			odd_bytes += is_odd(text + i);
		}
		count += separators;
		if (odd_bytes)
			*odd = true;
	}
	for (; size; size--, text++) {
		if (*text == separator)
			count++;
		if (is_odd(text))
			*odd = true;
	}
	return count;
}

size_t chunk_lines_before(const struct chunk *chunk, size_t offset)
{
	bool odd = false;

	return count_separators(chunk->raw.text.data, offset, chunk->syntax->separator, &odd);
}

size_t chunk_find_odd_byte(const struct chunk *chunk)
{
	const char *text = chunk->raw.text.data;

	for (size_t i = 0; i + 1 < chunk->raw.size; i++)
		if (is_odd(text + i))
			return i;
	return chunk->raw.size;
}

static bool reserve(struct chunk *chunk)
{
	if (!buffer_reserve(&chunk->start_buffer, (chunk->lines + 1) * sizeof(*chunk->starts)) ||
	    !buffer_reserve(&chunk->type_buffer, chunk->lines + 1) ||
	    !buffer_reserve(&chunk->column_buffer, (2 * chunk->lines + 1) * sizeof(uint32_t)) ||
	    !buffer_reserve(&chunk->answer_buffer, chunk->lines / 8 + sizeof(uint64_t)))
		return false;
	chunk->starts = chunk->start_buffer.data;
	chunk->types = chunk->type_buffer.data;
	chunk->offsets = chunk->column_buffer.data;
	chunk->lengths = chunk->offsets + chunk->lines;
	chunk->answers = chunk->answer_buffer.data;
	return true;
}

void chunk_fail(struct chunk *chunk, const char *failure)
{
	snprintf(chunk->raw.failure, sizeof(chunk->raw.failure), "%s", failure);
	chunk->raw.size = 0;
	chunk->lines = 0;
	chunk->record_count = 0;
	chunk->item_count = 0;
	chunk->keyless = 0;
}

void chunk_survey(struct chunk *chunk)
{
	const char *text = chunk->raw.text.data;
	size_t size = chunk->raw.size;
	char separator = chunk->syntax->separator;
	bool odd = false;

	/* The last byte is always a separator, and has no byte after it to look at. */
	chunk->lines = size ? count_separators(text, size - 1, separator, &odd) + 1 : 0;
	chunk->has_odd_byte = odd && separator == '\n';
	chunk->is_split = false;
	chunk->record_count = 0;
	chunk->item_count = 0;
	chunk->keyless = 0;
	memset(chunk->doubted, 0, sizeof(chunk->doubted));
	if (!reserve(chunk))
		chunk_fail(chunk, strerror(errno));
}

static void cut_before(struct chunk *chunk, size_t record)
{
	chunk->record_count = record;
	chunk->raw.size = chunk->starts[record];
	chunk->lines = chunk_lines_before(chunk, chunk->raw.size);
}

/* Fill in @chunk->starts. Each record gets the type RECORD_ITEM, unless a stray quote broke it. */
static void find_records(struct chunk *chunk)
{
	const struct syntax *syntax = chunk->syntax;
	const char *text = chunk->raw.text.data;
	size_t count = 0, size = chunk->raw.size;

	chunk->starts[0] = 0;
	memset(chunk->types, RECORD_ITEM, chunk->lines);
	if (!syntax_has_quotes(syntax) || !memchr(text, '"', size))
		count = kbloom_find_lines(text, size, syntax->separator, chunk->starts + 1,
					  SIZE_MAX);
	for (; chunk->starts[count] < size; count++) {
		struct scan scan = scan_from(chunk->starts[count]);

		chunk->starts[count + 1] = record_end_at_last(syntax, text, size, &scan);
		chunk->types[count] = scan.broken ? RECORD_KEYLESS : RECORD_ITEM;
	}
	chunk->record_count = count;
}

/* Add the key of record @i, which has this @content. Returns its type, or -1 for want of memory. */
static int find_key(struct chunk *chunk, size_t i, struct kbloom_item content)
{
	const struct syntax *syntax = chunk->syntax;
	const struct raw_chunk *raw = &chunk->raw;
	struct keys *keys = &chunk->keys;
	size_t from = keys->made.size;
	int result = 0;

	if (syntax->has_header && content.size == raw->header_size &&
	    !memcmp(content.data, raw->header.data, content.size))
		return RECORD_HEADER;
	if (syntax->style != KEY_WHOLE && !syntax->arguments && record_is_blank(syntax, content))
		return RECORD_EMPTY;
	if (chunk->types[i] == RECORD_ITEM)
		result = keys_add(keys, syntax, content);
	else
		keys->why = "has a quote that runs on into the rows below it";
	for (int doubt = 0; keys->doubts; doubt++, keys->doubts >>= 1)
		if (keys->doubts & 1 && !chunk->doubted[doubt])
			chunk->doubted[doubt] = chunk->starts[i] + 1;
	if (result < 0)
		return -1;
	if (result > 0)
		return keys->made.size > from || syntax->arguments ? RECORD_ITEM : RECORD_EMPTY;
	if (!chunk->keyless)
		chunk->why_keyless = keys->why;
	chunk->keyless++;
	return RECORD_KEYLESS;
}

void chunk_split(struct chunk *chunk)
{
	const struct syntax *syntax = chunk->syntax;
	const char *text = chunk->raw.text.data;
	const uint32_t *starts = chunk->starts;
	bool plain = syntax_is_plain(syntax);
	size_t count = 0;

	if (chunk->is_split || !chunk->raw.size)
		return;
	chunk->is_split = true;
	chunk->keys.made.size = 0;
	find_records(chunk);
	for (size_t i = 0; i < chunk->record_count; i++) {
		struct kbloom_item content = record_content(syntax, text + starts[i],
							    text + starts[i + 1] - 1);
		size_t from = chunk->keys.made.size;
		int type = RECORD_ITEM;

		if (!content.size && !syntax->arguments)
			type = RECORD_EMPTY;
		else if (!plain)
			type = find_key(chunk, i, content);
		if (type < 0) {
			strcpy(chunk->raw.failure, "there is no memory for its key");
			cut_before(chunk, i);
			break;
		}
		chunk->types[i] = type;
		if (type != RECORD_ITEM)
			continue;
		if (plain) {
			chunk->offsets[count] = (const char *)content.data - text;
			chunk->lengths[count] = content.size;
		} else {
			chunk->offsets[count] = from;
			chunk->lengths[count] = chunk->keys.made.size - from;
		}
		count++;
	}
	chunk->item_count = count;
}

void chunk_find_records(struct chunk *chunk)
{
	if (!chunk->is_split && chunk->item_count == chunk->lines)
		find_records(chunk);
	else
		chunk_split(chunk);
}

void chunk_cut_at_record(struct chunk *chunk, size_t record)
{
	chunk->item_count = 0;
	chunk->keyless = 0;
	for (size_t i = 0; i < record; i++) {
		if (chunk->types[i] == RECORD_ITEM)
			chunk->item_count++;
		else if (chunk->types[i] == RECORD_KEYLESS)
			chunk->keyless++;
	}
	cut_before(chunk, record);
}

void chunk_cut_at_item(struct chunk *chunk, size_t item)
{
	struct position at = { };

	chunk_split(chunk);
	while (at.record < chunk->record_count) {
		if (at.item == item && chunk->types[at.record] == RECORD_ITEM)
			break;
		at = chunk_next_position(chunk, at);
	}
	chunk_cut_at_record(chunk, at.record);
}

void chunk_fail_at(struct chunk *chunk, size_t offset, const char *failure)
{
	size_t record = 0;

	chunk_split(chunk);
	while (record < chunk->record_count && chunk->starts[record + 1] <= offset)
		record++;
	chunk_cut_at_record(chunk, record);
	snprintf(chunk->raw.failure, sizeof(chunk->raw.failure), "%s", failure);
}

struct kbloom_column chunk_column(const struct chunk *chunk, size_t first, size_t count)
{
	return (struct kbloom_column){
		.data = chunk_item_text(chunk),
		.size = syntax_is_plain(chunk->syntax) ? chunk->raw.size : chunk->keys.made.size,
		.offsets = chunk->offsets + first,
		.lengths = chunk->lengths + first,
		.count = count,
	};
}

int chunk_run_column(const struct chunk *chunk, struct kbloom *filter, int op,
		     const struct kbloom_column *column, unsigned char *answers, size_t *done)
{
	const struct syntax *syntax = chunk->syntax;
	int error;

	if (syntax_is_plain(syntax))
		return kbloom_run_column(filter, op, column, answers, done);
	error = kbloom_run_folded(filter, op, column, syntax->filter_fold, answers, done);
	/* Another run may since have given the filter the very fold that these keys have. */
	if (error == -ESTALE && !*done && syntax->fold != syntax->filter_fold)
		error = kbloom_run_folded(filter, op, column, syntax->fold, answers, done);
	return error;
}

int chunk_run_items(struct chunk *chunk, struct kbloom *filter, int op, size_t first, size_t count,
		    unsigned char *answers, size_t *done)
{
	struct kbloom_column column = chunk_column(chunk, first, count);

	return chunk_run_column(chunk, filter, op, &column, answers, done);
}

int chunk_run(struct chunk *chunk, struct kbloom *filter, int op, size_t *done)
{
	const struct syntax *syntax = chunk->syntax;
	struct kbloom_batch batch = {
		.op = op,
		.flags = syntax->arguments ? 0 : KBLOOM_LINES,
		.separator = syntax->separator,
		.text = chunk->raw.text.data,
		.size = chunk->raw.size,
		.answers = chunk->answers,
		.answers_size = chunk->lines / 8 + 1,
	};
	int error;

	*done = 0;
	if (!batch.size)
		return 0;
	if (chunk->is_split)
		return chunk_run_items(chunk, filter, op, 0, chunk->item_count, chunk->answers,
				       done);
	error = kbloom_run(filter, &batch);
	chunk->item_count = batch.done;
	*done = batch.done;
	return error;
}

size_t count_hits(const unsigned char *answers, size_t count)
{
	size_t hits = 0, i;

	for (i = 0; i + 64 <= count; i += 64) {
		uint64_t word;

		memcpy(&word, answers + i / 8, sizeof(word));
		hits += __builtin_popcountll(word);
	}
	for (; i < count; i++)
		hits += answers[i / 8] >> i % 8 & 1;
	return hits;
}
