// SPDX-License-Identifier: GPL-2.0
#include <sys/param.h>

#include "report.h"
#include "watch.h"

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

/* Tell it once when it reaches one line, since the input may never end, and again at the end. */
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

void watch_count(struct watch *watch, uint64_t items)
{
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
