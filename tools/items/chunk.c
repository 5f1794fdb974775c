// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "chunk.h"
#include "input/records.h"

/* With a fixed length and narrow sums, the compiler makes vector code of a loop. */
#define STRIDE	128

void chunk_init(struct chunk *chunk, const struct syntax *syntax)
{
	*chunk = (struct chunk){ .syntax = syntax };
	if (syntax->style == KEY_JSON)
		chunk->json = json_new(syntax->json_key);
}

void chunk_free(struct chunk *chunk)
{
	json_free(chunk->json);
	free(chunk->piece.text.data);
	free(chunk->start_buffer.data);
	free(chunk->type_buffer.data);
	free(chunk->item_buffer.data);
	free(chunk->column_buffer.data);
	free(chunk->answer_buffer.data);
	free(chunk->scratch.data);
}

/* A NUL, or a carriage return that ends no line. */
static bool is_odd(const char *byte)
{
	return (byte[0] == '\0') | ((byte[0] == '\r') & (byte[1] != '\n'));
}

/* Count the separators in @size bytes, and note any odd byte. One more byte is looked at. */
static size_t scan(const char *text, size_t size, char separator, bool *odd)
{
	size_t count = 0;

	for (; size >= STRIDE; size -= STRIDE, text += STRIDE) {
		uint8_t separators = 0, odd_bytes = 0;

		for (size_t i = 0; i < STRIDE; i++) {
			separators += text[i] == separator;
			odd_bytes += is_odd(text + i);
		}
		count += separators;
		*odd |= odd_bytes;
	}
	for (; size; size--, text++) {
		count += *text == separator;
		*odd |= is_odd(text);
	}
	return count;
}

size_t chunk_lines_before(const struct chunk *chunk, size_t offset)
{
	bool odd = false;

	return scan(chunk->piece.text.data, offset, chunk->syntax->separator, &odd);
}

size_t chunk_find_odd_byte(const struct chunk *chunk)
{
	const char *text = chunk->piece.text.data;

	for (size_t i = 0; i + 1 < chunk->piece.size; i++)
		if (is_odd(text + i))
			return i;
	return chunk->piece.size;
}

static bool reserve(struct chunk *chunk)
{
	const struct syntax *syntax = chunk->syntax;
	size_t size = chunk->piece.size;
	size_t scratch = syntax_is_plain(syntax) ? 0 : fields_scratch_size(syntax, size);

	if (!buffer_reserve(&chunk->start_buffer, (chunk->lines + 1) * sizeof(*chunk->starts)) ||
	    !buffer_reserve(&chunk->type_buffer, chunk->lines + 1) ||
	    !buffer_reserve(&chunk->item_buffer, chunk->lines * sizeof(*chunk->items)) ||
	    !buffer_reserve(&chunk->column_buffer, 2 * chunk->lines * sizeof(uint32_t)) ||
	    !buffer_reserve(&chunk->answer_buffer, chunk->lines / 8 + sizeof(uint64_t)) ||
	    !buffer_reserve(&chunk->scratch, scratch))
		return false;
	chunk->starts = chunk->start_buffer.data;
	chunk->types = chunk->type_buffer.data;
	chunk->items = chunk->item_buffer.data;
	chunk->answers = chunk->answer_buffer.data;
	return true;
}

void chunk_fail(struct chunk *chunk, const char *failure)
{
	snprintf(chunk->piece.failure, sizeof(chunk->piece.failure), "%s", failure);
	chunk->piece.size = 0;
	chunk->lines = 0;
	chunk->record_count = 0;
	chunk->item_count = 0;
	chunk->keyless = 0;
}

void chunk_survey(struct chunk *chunk)
{
	size_t size = chunk->piece.size;
	char separator = chunk->syntax->separator;
	bool odd = false;

	/* The last byte is a separator. */
	chunk->lines = size ? scan(chunk->piece.text.data, size - 1, separator, &odd) + 1 : 0;
	chunk->has_odd_byte = odd && separator == '\n';
	chunk->is_split = false;
	chunk->record_count = 0;
	chunk->item_count = 0;
	chunk->keyless = 0;
	if (!reserve(chunk))
		chunk_fail(chunk, strerror(errno));
}

static void lower(struct kbloom_item *item, char *out)
{
	const char *in = item->data;

	for (size_t i = 0; i < item->size; i++)
		out[i] = in[i] >= 'A' && in[i] <= 'Z' ? in[i] - 'A' + 'a' : in[i];
	item->data = out;
}

/* Turn @item from a record's content into its key. *@scratch moves past what that takes of it. */
static enum record_type find_key(struct chunk *chunk, struct kbloom_item *item, char **scratch)
{
	const struct syntax *syntax = chunk->syntax;
	const struct list *list = chunk->piece.list;
	const char *why = NULL;

	if (syntax->has_header && item->size == list->header.size &&
	    !memcmp(item->data, list->header.data, item->size))
		return RECORD_HEADER;
	if (syntax->style == KEY_JSON)
		why = json_key(chunk->json, item, *scratch);
	else if (syntax->style != KEY_WHOLE)
		why = fields_key(syntax, &list->columns, item, *scratch);
	if (why) {
		if (!chunk->keyless++)
			chunk->why_keyless = why;
		return RECORD_KEYLESS;
	}
	if (syntax->lower)
		lower(item, *scratch);
	if (item->data == *scratch)
		*scratch += item->size;
	return RECORD_ITEM;
}

static void cut_before(struct chunk *chunk, size_t record)
{
	chunk->record_count = record;
	chunk->piece.size = chunk->starts[record];
	chunk->lines = chunk_lines_before(chunk, chunk->piece.size);
}

static void find_records(struct chunk *chunk)
{
	chunk->record_count = records_find(chunk->syntax, chunk->piece.text.data, chunk->piece.size,
					   chunk->starts);
	memset(chunk->types, RECORD_ITEM, chunk->record_count);
}

void chunk_split(struct chunk *chunk)
{
	const struct syntax *syntax = chunk->syntax;
	const char *text = chunk->piece.text.data;
	const uint32_t *starts = chunk->starts;
	bool plain = syntax_is_plain(syntax);
	struct kbloom_item *next_item = chunk->items;
	char *scratch = chunk->scratch.data;

	if (chunk->is_split || !chunk->piece.size)
		return;
	chunk->is_split = true;
	find_records(chunk);
	for (size_t i = 0; i < chunk->record_count; i++) {
		*next_item = record_content(syntax, text + starts[i], text + starts[i + 1] - 1);
		if (!next_item->size && !syntax->arguments)
			chunk->types[i] = RECORD_EMPTY;
		else if (!plain)
			chunk->types[i] = find_key(chunk, next_item, &scratch);
		if (chunk->types[i] != RECORD_ITEM)
			continue;
		if (next_item->size > KBLOOM_MAX_ITEM) {
			strcpy(chunk->piece.failure, TOO_LONG);
			cut_before(chunk, i);
			break;
		}
		next_item++;
	}
	chunk->item_count = next_item - chunk->items;
}

void chunk_find_records(struct chunk *chunk)
{
	if (!chunk->is_split && chunk->item_count == chunk->lines)
		find_records(chunk);
	else
		chunk_split(chunk);
}

void chunk_gather_new(struct chunk *chunk)
{
	size_t count = 0;

	chunk_split(chunk);
	for (size_t i = 0; i < chunk->item_count; i++) {
		chunk->items[count] = chunk->items[i];
		count += !chunk_answer(chunk, i);
	}
}

void chunk_cut(struct chunk *chunk, size_t item)
{
	size_t record;

	chunk_split(chunk);
	chunk->item_count = item;
	chunk->keyless = 0;
	for (record = 0; chunk->types[record] != RECORD_ITEM || item--; record++)
		chunk->keyless += chunk->types[record] == RECORD_KEYLESS;
	cut_before(chunk, record);
}

int chunk_run_items(struct chunk *chunk, struct kbloom *filter, int op, size_t first, size_t count,
		    unsigned char *answers, size_t *done)
{
	const struct kbloom_item *items = chunk->items + first;
	uint32_t *offsets = chunk->column_buffer.data, *lengths = offsets + count;
	struct kbloom_column column = {
		chunk->piece.text.data, chunk->piece.size, offsets, lengths, count
	};

	/* Keys may lie in the scratch, but plain lines make a column that needs no copy. */
	if (!syntax_is_plain(chunk->syntax))
		return kbloom_run_items(filter, op, items, count, answers, done);
	for (size_t i = 0; i < count; i++) {
		offsets[i] = (const char *)items[i].data - (const char *)column.data;
		lengths[i] = items[i].size;
	}
	return kbloom_run_column(filter, op, &column, answers, done);
}

int chunk_run(struct chunk *chunk, struct kbloom *filter, int op)
{
	const struct syntax *syntax = chunk->syntax;
	struct kbloom_batch batch = {
		.op = op,
		.flags = syntax->arguments ? 0 : KBLOOM_LINES,
		.separator = syntax->separator,
		.text = chunk->piece.text.data,
		.size = chunk->piece.size,
		.answers = chunk->answers,
		.answers_size = chunk->lines / 8 + 1,
	};
	int error;

	if (!batch.size)
		return 0;
	if (chunk->is_split)
		error = chunk_run_items(chunk, filter, op, 0, chunk->item_count, chunk->answers,
					&batch.done);
	else
		error = kbloom_run(filter, &batch);
	chunk->item_count = batch.done;
	if (error)
		chunk_cut(chunk, batch.done);
	return error;
}

size_t chunk_count_hits(const struct chunk *chunk)
{
	size_t hits = 0, i;

	for (i = 0; i + 64 <= chunk->item_count; i += 64) {
		uint64_t word;

		memcpy(&word, chunk->answers + i / 8, sizeof(word));
		hits += __builtin_popcountll(word);
	}
	for (; i < chunk->item_count; i++)
		hits += chunk_answer(chunk, i);
	return hits;
}
