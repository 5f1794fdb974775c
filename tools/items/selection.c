// SPDX-License-Identifier: GPL-2.0
/* Choosing the records of a chunk that are printed, and copying them side by side. */
#include <string.h>

#include "report.h"
#include "selection.h"

bool selection_reserve(struct selection *selection, const struct chunk *chunk)
{
	size_t most = chunk->lines + 1;

	/* The answer to an empty line is a byte longer than the line. */
	return buffer_reserve(&selection->text_buffer, chunk->raw.size + most) &&
	       buffer_reserve(&selection->boundary_buffer, (most + 1) * sizeof(struct boundary)) &&
	       buffer_reserve(&selection->chosen, most * sizeof(uint32_t));
}

void selection_free(struct selection *selection)
{
	free(selection->text_buffer.data);
	free(selection->boundary_buffer.data);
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
	selection->count = 1;
	selection->boundaries[1] = (struct boundary){ out - selection->text, item };
}

/* Copy the @count records whose numbers are in @selection->chosen. */
static void copy_chosen(struct selection *selection, const struct chunk *chunk, size_t count)
{
	const char *text = chunk->raw.text.data, ending = chunk->syntax->ending;
	const uint32_t *starts = chunk->starts;
	uint32_t *chosen = selection->chosen.data;
	char *out = selection->text_buffer.data;
	struct boundary boundary = { };

	selection->text = out;
	selection->boundaries = selection->boundary_buffer.data;
	selection->boundaries[0] = boundary;
	selection->written = 0;
	for (size_t i = 0; i < count; i++) {
		uint32_t record = chosen[i], size = starts[record + 1] - starts[record];

		/*
		 * A copy of fixed size needs no call, and no branch on the line's length.
		 * That saves 9% of "check" on a list that is half present.
		 */
		memcpy(out + boundary.bytes, text + starts[record], BUFFER_SLACK);
		if (size > BUFFER_SLACK)
			memcpy(out + boundary.bytes, text + starts[record], size);
		boundary.bytes += size;
		if (chunk->types[record] == RECORD_ITEM)
			boundary.items++;
		out[boundary.bytes - 1] = ending;
		selection->boundaries[i + 1] = boundary;
	}
	selection->count = count;
}

/*
 * Select records from @start up to @end, and a header that is due. Only SELECT_NEW gives @new.
 * Returns where it stopped.
 *
 * Answers cannot be predicted, so no branch depends on one: each record is listed, and the count
 * then moves past it or does not. That saves 17% of "check" on a list that is half present.
 * Each caller gets its own copy of the loop, so "check" does not test @new.
 */
static __always_inline struct position choose(struct selection *selection,
					      const struct chunk *chunk, struct position start,
					      size_t end, enum selects selects,
					      const struct new_items *new)
{
	bool wanted = selects == SELECT_PRESENT;
	uint32_t *chosen = selection->chosen.data;
	size_t count = 0, new_count = 0;
	struct position at = start;

	for (; at.record < end; at.record++) {
		enum record_type type = chunk->types[at.record];
		bool prints;

		if (type == RECORD_ITEM) {
			prints = chunk_answer(chunk, at.item) == wanted;
			if (new) {
				if (new_count + prints > new->room)
					break;
				new->offsets[new_count] = chunk->offsets[at.item];
				new->lengths[new_count] = chunk->lengths[at.item];
				new_count += prints;
			}
			at.item++;
		} else if (type == RECORD_HEADER) {
			prints = !at.record && chunk->raw.prints_header;
		} else {
			prints = type == RECORD_KEYLESS && selects_keyless(selects);
		}
		chosen[count] = at.record;
		count += prints;
	}
	copy_chosen(selection, chunk, count);
	return at;
}

struct position selection_make_new(struct selection *selection, const struct chunk *chunk,
				   struct position start, size_t end, struct new_items new)
{
	return choose(selection, chunk, start, end, SELECT_NEW, &new);
}

/* Plain lines that are all selected, or none of them, need not be taken apart. */
static bool select_whole(struct selection *selection, const struct chunk *chunk,
			 enum selects selects)
{
	size_t hits = count_hits(chunk->answers, chunk->item_count);
	size_t selected = selects == SELECT_PRESENT ? hits : chunk->item_count - hits;

	if (selects == SELECT_ANSWERS || !syntax_is_plain(chunk->syntax))
		return false;
	if (!selected)
		return true;
	if (selected < chunk->lines || chunk->syntax->arguments)
		return false;
	selection->text = chunk->raw.text.data;
	selection->count = 1;
	selection->boundaries[1] = (struct boundary){ chunk->raw.size, selected };
	return true;
}

void selection_make(struct selection *selection, struct chunk *chunk, enum selects selects)
{
	/* An empty selection has one boundary, and may have no memory reserved for it. */
	static struct boundary origin;

	selection->text = selection->text_buffer.data;
	selection->boundaries = &origin;
	selection->count = 0;
	selection->written = 0;
	if (selects == SELECT_NOTHING || !chunk->raw.size)
		return;
	selection->boundaries = selection->boundary_buffer.data;
	selection->boundaries[0] = origin;
	if (select_whole(selection, chunk, selects))
		return;
	chunk_find_records(chunk);
	if (selects == SELECT_ANSWERS)
		select_answers(selection, chunk);
	else
		choose(selection, chunk, (struct position){ }, chunk->record_count, selects, NULL);
}

size_t selection_reach(const struct selection *selection, size_t bytes)
{
	const struct boundary *boundaries = selection->boundaries;
	size_t boundary = selection->written, from = boundaries[boundary].bytes;

	if (boundaries[selection->count].bytes - from <= bytes)
		return selection->count;
	while (boundaries[boundary + 1].bytes - from <= bytes)
		boundary++;
	return boundary;
}
