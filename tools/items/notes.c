// SPDX-License-Identifier: GPL-2.0
/* Notes for the user: about lines of the input, and about a filter that fills up. */
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "notes.h"
#include "report.h"

static char *name_line(const struct tally *tally, const struct syntax *syntax, uint64_t number)
{
	return text_of("%s %" PRIu64 "%s%s", syntax->unit, number, *tally->list.name ? " of " : "",
		       tally->list.name);
}

char *tally_next_line(const struct tally *tally, const struct syntax *syntax)
{
	return name_line(tally, syntax, tally->lines + 1);
}

char *tally_input_failure(const struct tally *tally, const struct syntax *syntax,
			  const char *failure)
{
	const struct list *list = &tally->list;

	if (syntax->arguments)
		return text_of("item %" PRIu64 ": %s", tally->lines + 1, failure);
	if (!list->opened)
		return text_of("%s: %s", list->name, failure);
	return text_of("%s: %s %" PRIu64 ": %s", *list->name ? list->name : "standard input",
		       syntax->unit, tally->lines + 1, failure);
}

static char *name_line_at(const struct tally *tally, const struct chunk *chunk, size_t offset)
{
	return name_line(tally, chunk->syntax,
			 tally->lines + chunk_lines_before(chunk, offset) + 1);
}

static void note_odd_byte(struct tally *tally, const struct chunk *chunk)
{
	size_t offset = chunk_find_odd_byte(chunk);
	const char *text = chunk->piece.text.data;
	char *line;

	if (offset == chunk->piece.size)
		return;
	line = name_line_at(tally, chunk, offset);
	if (text[offset])
		say("%s has a carriage return inside it, which stays there and ends no line", line);
	else
		say("%s has a NUL byte, so this may not be text; if items end with NUL, give -z",
		    line);
	free(line);
	tally->told_odd_byte = true;
}

static void note_keyless(struct tally *tally, const struct chunk *chunk)
{
	const unsigned char *type = memchr(chunk->types, RECORD_KEYLESS, chunk->record_count);
	char *line = name_line_at(tally, chunk, chunk->starts[type - chunk->types]);

	tally->first_keyless = text_of("%s, which %s", line, chunk->why_keyless);
	free(line);
}

static void note_doubt(struct tally *tally, const struct chunk *chunk, enum doubt doubt)
{
	char *line = name_line_at(tally, chunk, chunk->doubted[doubt] - 1);

	if (doubt == DOUBT_SPACE)
		say("the key of %s has a space at an end, which counts; --fold leaves it out",
		    line);
	else
		say("the key of %s is not UTF-8, and is taken as bytes; --encoding converts it",
		    line);
	free(line);
	tally->told[doubt] = true;
}

/* The piece has been counted. */
static void note_unfinished(const struct tally *tally, const struct piece *piece)
{
	bool is_left = piece->unfinished == UNFINISHED_LEFT;
	char *line = name_line(tally, &piece->syntax, is_left ? tally->lines + 1 : tally->lines);

	say("%s has no end, and its file may still be being written; it is %s", line,
	    is_left ? "left for the next run" : "taken as it is");
	free(line);
}

void tally_chunk(struct tally *tally, const struct chunk *chunk, bool prints)
{
	const struct piece *piece = &chunk->piece;

	if (tally->list.number != piece->list.number)
		tally->lines = 0;
	tally->list = piece->list;
	tally->lines += piece->skipped;
	if (piece->has_other_header && prints && !tally->told_header) {
		say("%s has another header than the one printed; its rows are printed as they are",
		    *piece->list.name ? piece->list.name : "standard input");
		tally->told_header = true;
	}
	if (piece->doubts_header && !tally->told_title) {
		say("%s: '%.*s' is taken as the header, though a row has the key's names too; remove any title, and give each file on its own",
		    *piece->list.name ? piece->list.name : "standard input",
		    (int)MIN(piece->header_size, 200), (const char *)piece->header.data);
		tally->told_title = true;
	}
	for (int doubt = 0; doubt < DOUBTS; doubt++)
		if (chunk->doubted[doubt] && chunk->doubted[doubt] <= piece->size &&
		    !tally->told[doubt])
			note_doubt(tally, chunk, doubt);
	if (chunk->has_odd_byte && !tally->told_odd_byte)
		note_odd_byte(tally, chunk);
	if (chunk->keyless && !tally->keyless)
		note_keyless(tally, chunk);
	tally->keyless += chunk->keyless;
	tally->lines += chunk->lines;
	if (piece->unfinished)
		note_unfinished(tally, piece);
}

bool tally_end(struct tally *tally, const struct syntax *syntax, const char *done)
{
	if (tally->keyless == 1)
		say("1 %s had no key, and was %s: %s", syntax->unit, done, tally->first_keyless);
	else if (tally->keyless)
		say("%" PRIu64 " %ss had no key, and were %s; the first is %s", tally->keyless,
		    syntax->unit, done, tally->first_keyless);
	free(tally->first_keyless);
	return tally->keyless;
}

/* For each new item that gets through, this many are taken for old ones. */
static double odds_of(const struct kbloom_stats *stats)
{
	return stats->fpr / MAX(1 - stats->fpr, 1e-9);
}

static void tell_full(struct watch *watch, const struct kbloom_stats *stats)
{
	if (!stats->full || watch->told_full)
		return;
	watch->told_full = true;
	say("%s is full: it was sized for %llu items at p=%.2g, and its false-positive rate is now %.2g",
	    watch->target->name, (unsigned long long)stats->n, stats->p, stats->fpr);
}

struct watch watch_start(const struct target *target, const struct kbloom_stats *stats, int op,
			 const char *unit)
{
	struct watch watch = { .target = target, .op = op, .unit = unit, .odds = odds_of(stats) };

	if (op == KBLOOM_ASK)
		tell_full(&watch, stats);
	return watch;
}

static void add_loss(struct watch *watch, const struct kbloom_stats *stats)
{
	double fresh = watch->items - watch->items_then, odds = odds_of(stats);
	/*
	 * A layer's rate rises like the k-th power of its load. Over a short step the mean is half
	 * way up, and over a long one it lies nearer the start.
	 */
	double power = stats->layers == 1 ? MAX(stats->k, 1) : 1;
	double step = MIN(fresh / MAX(stats->items, 1), 1);

	watch->loss += fresh * (watch->odds + (odds - watch->odds) / (2 + (power - 1) * step));
	watch->odds = odds;
}

/* Tell of the expected loss once it reaches one line, as input may never end, and at the end. */
static void tell_loss(struct watch *watch, bool last)
{
	if (watch->loss < watch->loss_told + 1 || (watch->loss_told && !last))
		return;
	watch->loss_told = watch->loss;
	say("about %.0f distinct %s%s probably dropped as seen%s; a lower p drops fewer",
	    watch->loss, watch->unit, watch->loss < 1.5 ? " was" : "s were", last ? "" : " so far");
}

static void look(struct watch *watch)
{
	struct kbloom_stats stats;

	if (watch->items == watch->items_then || kbloom_stats(watch->target->filter, &stats))
		return;
	if (watch->op == KBLOOM_CLAIM)
		add_loss(watch, &stats);
	else if (!stats.strict)
		tell_full(watch, &stats);
	watch->items_then = watch->items;
}

/* A flood may last, so this is said once in a window's time. */
static void tell_overflow(struct watch *watch)
{
	double now = seconds_on(CLOCK_BOOTTIME);
	struct kbloom_stats stats;

	watch->has_overflowed = false;
	if (now < watch->overflow_due || kbloom_stats(watch->target->filter, &stats))
		return;
	watch->overflow_due = now + stats.window;
	say("%s is full: until its window moves on, new %ss are passed on but not remembered; a larger n holds more",
	    watch->target->name, watch->unit);
}

void watch_count(struct watch *watch, uint64_t items)
{
	if (watch->has_overflowed)
		tell_overflow(watch);
	watch->items += items;
	if (watch->items - watch->items_then <= watch->items_then / 16)
		return;
	look(watch);
	tell_loss(watch, false);
}

void watch_end(struct watch *watch)
{
	look(watch);
	tell_loss(watch, true);
}
