// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "selection.h"

bool selection_reserve(struct selection *selection, const struct chunk *chunk)
{
	size_t most = chunk->lines + 1;

	/* The answer to an empty line is a byte longer than the line. */
	return buffer_reserve(&selection->text_buffer, chunk->piece.size + most) &&
	       buffer_reserve(&selection->place_buffer, (most + 1) * sizeof(struct place)) &&
	       buffer_reserve(&selection->chosen, most * sizeof(uint32_t));
}

void selection_free(struct selection *selection)
{
	free(selection->text_buffer.data);
	free(selection->place_buffer.data);
	free(selection->chosen.data);
}

/* Each record but a header has an answer, so that they can be set beside the input. */
static void select_answers(struct selection *selection, const struct chunk *chunk)
{
	char *out = selection->text_buffer.data;
	size_t item = 0;

	for (size_t i = 0; i < chunk->record_count; i++) {
		enum record_type type = chunk->types[i];

		if (type == RECORD_HEADER)
			continue;
		*out++ = type == RECORD_ITEM && chunk_answer(chunk, item++) ? '1' : '0';
		*out++ = chunk->syntax->ending;
	}
	selection->places[++selection->count] = (struct place){ out - selection->text, item };
}

/* List the numbers of the records to print. No branch depends on an answer, which is a toss-up. */
static size_t choose_records(const struct chunk *chunk, enum selects selects, uint32_t *chosen)
{
	bool wanted = selects == SELECT_PRESENT, wants_header = chunk->piece.has_first_header;
	size_t count = 0, item = 0;

	for (size_t i = 0; i < chunk->record_count; i++) {
		chosen[count] = i;
		if (chunk->types[i] == RECORD_ITEM) {
			count += chunk_answer(chunk, item++) == wanted;
		} else if (chunk->types[i] == RECORD_KEYLESS) {
			count += selects == SELECT_NEW;
		} else if (chunk->types[i] == RECORD_HEADER) {
			count += wants_header;
			wants_header = false;
		}
	}
	return count;
}

static void select_records(struct selection *selection, const struct chunk *chunk,
			   enum selects selects)
{
	const char *text = chunk->piece.text.data, ending = chunk->syntax->ending;
	const uint32_t *starts = chunk->starts;
	uint32_t *chosen = selection->chosen.data;
	size_t count = choose_records(chunk, selects, chosen);
	char *out = selection->text_buffer.data;
	struct place place = { };

	for (size_t i = 0; i < count; i++) {
		uint32_t record = chosen[i], size = starts[record + 1] - starts[record];

		/* A copy of fixed size needs no call, and no branch on the line's length. */
		memcpy(out + place.bytes, text + starts[record], BUFFER_SLACK);
		if (size > BUFFER_SLACK)
			memcpy(out + place.bytes, text + starts[record], size);
		place.bytes += size;
		place.items += chunk->types[record] == RECORD_ITEM;
		out[place.bytes - 1] = ending;
		selection->places[i + 1] = place;
	}
	selection->count = count;
}

/* Plain lines that are all selected, or none of them, need not be taken apart. */
static bool select_whole(struct selection *selection, const struct chunk *chunk,
			 enum selects selects)
{
	size_t hits = chunk_count_hits(chunk);
	size_t selected = selects == SELECT_PRESENT ? hits : chunk->item_count - hits;

	if (selects == SELECT_ANSWERS || !syntax_is_plain(chunk->syntax))
		return false;
	if (!selected)
		return true;
	if (selected < chunk->lines || selects == SELECT_NEW || chunk->syntax->arguments)
		return false;
	selection->text = chunk->piece.text.data;
	selection->places[++selection->count] = (struct place){ chunk->piece.size, selected };
	return true;
}

void selection_make(struct selection *selection, struct chunk *chunk, enum selects selects)
{
	static struct place nowhere;

	selection->text = selection->text_buffer.data;
	selection->places = &nowhere;
	selection->count = 0;
	selection->written = 0;
	if (selects == SELECT_NOTHING || !chunk->piece.size)
		return;
	selection->places = selection->place_buffer.data;
	selection->places[0] = nowhere;
	if (select_whole(selection, chunk, selects))
		return;
	chunk_find_records(chunk);
	if (selects == SELECT_ANSWERS)
		select_answers(selection, chunk);
	else
		select_records(selection, chunk, selects);
}

size_t selection_reach(const struct selection *selection, size_t bytes, size_t items)
{
	const struct place *places = selection->places, from = places[selection->written];
	size_t low = selection->written, high = selection->count;

	while (low < high) {
		size_t middle = high - (high - low) / 2;

		if (places[middle].bytes - from.bytes <= bytes &&
		    places[middle].items - from.items <= items)
			low = middle;
		else
			high = middle - 1;
	}
	return low;
}

struct place selection_unwritten(const struct selection *selection)
{
	struct place from = selection->places[selection->written];
	struct place to = selection->places[selection->count];

	return (struct place){ to.bytes - from.bytes, to.items - from.items };
}
