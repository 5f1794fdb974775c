// SPDX-License-Identifier: GPL-2.0
/* Notes for the user: about lines of the input, and about a filter that fills up. */
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "notes.h"
#include "report.h"

static char *name_line(const struct input_notes *notes, const struct syntax *syntax,
		       uint64_t number)
{
	return text_of("%s %" PRIu64 "%s%s", syntax->unit, number, *notes->list.name ? " of " : "",
		       notes->list.name);
}

char *input_notes_next_line(const struct input_notes *notes, const struct syntax *syntax)
{
	return name_line(notes, syntax, notes->lines + 1);
}

char *input_notes_failure(const struct input_notes *notes, const struct syntax *syntax,
			  const char *failure)
{
	const struct input_list *list = &notes->list;

	if (syntax->arguments)
		return text_of("item %" PRIu64 ": %s", notes->lines + 1, failure);
	if (!list->opened)
		return text_of("%s: %s", list->name, failure);
	return text_of("%s: %s %" PRIu64 ": %s", *list->name ? list->name : "standard input",
		       syntax->unit, notes->lines + 1, failure);
}

static char *name_line_at(const struct input_notes *notes, const struct chunk *chunk, size_t offset)
{
	return name_line(notes, chunk->syntax,
			 notes->lines + chunk_lines_before(chunk, offset) + 1);
}

static void note_odd_byte(struct input_notes *notes, const struct chunk *chunk)
{
	size_t offset = chunk_find_odd_byte(chunk);
	const char *text = chunk->raw.text.data;
	char *line;

	if (offset == chunk->raw.size)
		return;
	line = name_line_at(notes, chunk, offset);
	if (text[offset])
		say("%s has a carriage return inside it, which stays there and ends no line", line);
	else
		say("%s has a NUL byte, so this may not be text; if items end with NUL, give -z",
		    line);
	free(line);
	notes->told_odd_byte = true;
}

static void note_keyless(struct input_notes *notes, const struct chunk *chunk)
{
	const unsigned char *type = memchr(chunk->types, RECORD_KEYLESS, chunk->record_count);
	char *line = name_line_at(notes, chunk, chunk->starts[type - chunk->types]);

	notes->first_keyless = text_of("%s, which %s", line, chunk->why_keyless);
	free(line);
}

static void note_doubt(struct input_notes *notes, const struct chunk *chunk, enum doubt doubt)
{
	char *line = name_line_at(notes, chunk, chunk->doubted[doubt] - 1);

	if (doubt == DOUBT_SPACE)
		say("the key of %s has a space at an end, which counts; --fold leaves it out",
		    line);
	else
		say("the key of %s is not UTF-8, and is taken as bytes; --encoding converts it",
		    line);
	free(line);
	notes->told[doubt] = true;
}

/* @notes->lines includes the lines of @raw already. */
static void note_unfinished(const struct input_notes *notes, const struct raw_chunk *raw)
{
	bool is_left = raw->unfinished == UNFINISHED_LEFT;
	char *line = name_line(notes, &raw->syntax, is_left ? notes->lines + 1 : notes->lines);

	say("%s has no end, and its file may still be being written; it is %s", line,
	    is_left ? "left for the next run" : "taken as it is");
	free(line);
}

void input_notes_count(struct input_notes *notes, const struct chunk *chunk, bool prints)
{
	const struct raw_chunk *raw = &chunk->raw;

	if (notes->list.number != raw->list.number)
		notes->lines = 0;
	notes->list = raw->list;
	notes->lines += raw->skipped;
	if (raw->has_other_header && prints && !notes->told_header) {
		say("%s has another header than the one printed; its rows are printed as they are",
		    *raw->list.name ? raw->list.name : "standard input");
		notes->told_header = true;
	}
	if (raw->doubts_header && !notes->told_title) {
		say("%s: '%.*s' is taken as the header, though a row has the key's names too; remove any title, and give each file on its own",
		    *raw->list.name ? raw->list.name : "standard input",
		    (int)MIN(raw->header_size, 200), (const char *)raw->header.data);
		notes->told_title = true;
	}
	for (int doubt = 0; doubt < DOUBTS; doubt++)
		if (chunk->doubted[doubt] && chunk->doubted[doubt] <= raw->size &&
		    !notes->told[doubt])
			note_doubt(notes, chunk, doubt);
	if (chunk->has_odd_byte && !notes->told_odd_byte)
		note_odd_byte(notes, chunk);
	if (chunk->keyless && !notes->keyless)
		note_keyless(notes, chunk);
	notes->keyless += chunk->keyless;
	notes->lines += chunk->lines;
	if (raw->unfinished)
		note_unfinished(notes, raw);
}

bool input_notes_end(struct input_notes *notes, const struct syntax *syntax, const char *done)
{
	if (notes->keyless == 1)
		say("1 %s had no key, and was %s: %s", syntax->unit, done, notes->first_keyless);
	else if (notes->keyless)
		say("%" PRIu64 " %ss had no key, and were %s; the first is %s", notes->keyless,
		    syntax->unit, done, notes->first_keyless);
	free(notes->first_keyless);
	return notes->keyless;
}

/* For each new item that gets through, this many are taken for old ones. */
static double odds_of(const struct kbloom_stats *stats)
{
	return stats->fpr / MAX(1 - stats->fpr, 1e-9);
}

static void tell_full(struct filter_notes *notes, const struct kbloom_stats *stats)
{
	if (!stats->full || notes->told_full)
		return;
	notes->told_full = true;
	say("%s is full: it was sized for %llu items at p=%.2g, and its false-positive rate is now %.2g",
	    notes->target->name, (unsigned long long)stats->n, stats->p, stats->fpr);
}

struct filter_notes filter_notes_start(const struct target *target,
				       const struct kbloom_stats *stats, int op, const char *unit)
{
	struct filter_notes notes = {
		.target = target, .op = op, .unit = unit, .odds = odds_of(stats),
	};

	if (op == KBLOOM_ASK)
		tell_full(&notes, stats);
	return notes;
}

static void add_loss(struct filter_notes *notes, const struct kbloom_stats *stats)
{
	double fresh = notes->items - notes->items_then, odds = odds_of(stats);
	/*
	 * A layer's rate rises like the k-th power of its load. Over a short step the mean is half
	 * way up, and over a long one it lies nearer the start.
	 */
	double power = stats->layers == 1 ? MAX(stats->k, 1) : 1;
	double step = MIN(fresh / MAX(stats->items, 1), 1);

	notes->loss += fresh * (notes->odds + (odds - notes->odds) / (2 + (power - 1) * step));
	notes->odds = odds;
}

/* Tell of the expected loss once it reaches one line, as input may never end, and at the end. */
static void tell_loss(struct filter_notes *notes, bool last)
{
	if (notes->loss < notes->loss_told + 1 || (notes->loss_told && !last))
		return;
	notes->loss_told = notes->loss;
	say("about %.0f distinct %s%s probably dropped as seen%s; a lower p drops fewer",
	    notes->loss, notes->unit, notes->loss < 1.5 ? " was" : "s were", last ? "" : " so far");
}

static void read_statistics(struct filter_notes *notes)
{
	struct kbloom_stats stats;

	if (notes->items == notes->items_then || kbloom_stats(notes->target->filter, &stats))
		return;
	if (notes->op == KBLOOM_CLAIM)
		add_loss(notes, &stats);
	else if (!stats.strict)
		tell_full(notes, &stats);
	notes->items_then = notes->items;
}

/* A window may stay full for long, so the note is given at most once in a window's time. */
static void tell_overflow(struct filter_notes *notes)
{
	double now = seconds_on(CLOCK_BOOTTIME);
	struct kbloom_stats stats;

	notes->has_overflowed = false;
	if (now < notes->overflow_due || kbloom_stats(notes->target->filter, &stats))
		return;
	notes->overflow_due = now + stats.window;
	say("%s is full: until its window moves on, new %ss are passed on but not remembered; a larger n holds more",
	    notes->target->name, notes->unit);
}

void filter_notes_count(struct filter_notes *notes, uint64_t items)
{
	if (notes->has_overflowed)
		tell_overflow(notes);
	notes->items += items;
	/* The statistics are read again once the items have grown by a sixteenth. */
	if (notes->items - notes->items_then <= notes->items_then / 16)
		return;
	read_statistics(notes);
	tell_loss(notes, false);
}

void filter_notes_end(struct filter_notes *notes)
{
	read_statistics(notes);
	tell_loss(notes, true);
}
