// SPDX-License-Identifier: GPL-2.0
/* The commands stats, list and size: for people, and as JSON or for Prometheus. */
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "input/text.h"
#include "report.h"
#include "target.h"

static void print_value(const struct kbloom_statistic *statistic)
{
	if (statistic->type == KBLOOM_WORD)
		printf("\"%s\"", statistic->word);
	else if (statistic->type == KBLOOM_RATE)
		printf("%g", statistic->rate);
	else
		printf("%" PRIu64, statistic->count);
}

/* Neither JSON nor Prometheus's format can hold a name that is not UTF-8. @file may be NULL. */
static void check_utf8(const char *file)
{
	if (file && utf8_prefix(file, strlen(file)) < strlen(file))
		die("the name %s is not UTF-8, as this format needs", file);
}

/* Strings in JSON and for Prometheus differ only in that JSON escapes every control character. */
static void print_string(const char *text, bool json)
{
	putchar('"');
	for (; *text; text++) {
		if (*text == '"' || *text == '\\')
			printf("\\%c", *text);
		else if (*text == '\n')
			printf("\\n");
		else if (json && (unsigned char)*text < ' ')
			printf("\\u%04x", *text);
		else
			putchar(*text);
	}
	putchar('"');
}

static void print_json(const struct kbloom_stats *stats, const char *file)
{
	struct kbloom_statistic statistic;

	check_utf8(file);
	printf("{\"name\":");
	print_string(file ? file : stats->name, true);
	for (size_t i = 0; kbloom_statistic(stats, i, &statistic); i++) {
		if (file && statistic.live_only)
			continue;
		printf(",\"%s\":", statistic.name);
		print_value(&statistic);
	}
	puts("}");
}

static void print_heading(const char *metric, const char *help)
{
	printf("# HELP bloom_%s %s\n# TYPE bloom_%s %s\n", metric, help, metric,
	       strstr(metric, "_total") ? "counter" : "gauge");
}

/* All but the closing brace, so that more labels may follow. */
static void print_series(const char *metric, const struct kbloom_stats *stats, const char *file)
{
	char *node = node_of(stats->name);

	printf("bloom_%s{%s=", metric, file ? "file" : "device");
	print_string(file ? file : node + strlen("/dev/"), false);
	free(node);
}

static void print_prometheus(const struct kbloom_stats *stats, size_t count, const char *file)
{
	struct kbloom_statistic statistic;
	size_t i;

	check_utf8(file);
	print_heading("info", "The filter's kind, hash and fold; always 1.");
	for (i = 0; i < count; i++) {
		print_series("info", &stats[i], file);
		printf(",kind=\"%s\",hash=\"%s\",fold=\"%s\"} 1\n", stats[i].kind, stats[i].hash,
		       stats[i].fold);
	}
	for (size_t index = 0; kbloom_statistic(stats, index, &statistic); index++) {
		if (!statistic.metric || (file && statistic.live_only))
			continue;
		print_heading(statistic.metric, statistic.help);
		for (i = 0; i < count; i++) {
			kbloom_statistic(&stats[i], index, &statistic);
			/* Prometheus's unit of size is the byte. */
			if (statistic.type == KBLOOM_BITS)
				statistic.count /= 8;
			print_series(statistic.metric, &stats[i], file);
			printf("} ");
			print_value(&statistic);
			putchar('\n');
		}
	}
}

/* Another filter is worth a note only if it saves at least this much memory. */
#define MIN_SAVING	(256 << 10)

static size_t read_all(struct kbloom_stats stats[KBLOOM_MAX_FILTERS])
{
	int count = kbloom_list(stats, KBLOOM_MAX_FILTERS);

	if (count < 0)
		die("%s", kbloom_error());
	return count;
}

static struct kbloom_stats read_one(const struct options *options)
{
	struct kbloom_stats stats;
	struct target target;

	/* sysfs is open to all, and so serves those who may not open the node. */
	if (!options->file && !kbloom_open(options->filter)) {
		bool has_node = errno != ENOENT && errno != EINVAL;

		if (!kbloom_find(has_node ? node_of(options->filter) : options->filter, &stats))
			return stats;
	}
	target = target_open(options, TARGET_READ);
	return target_stats(&target);
}

/* Items set k bits each, where another kind would store them in slots. */
static bool has_bits(const struct kbloom_stats *stats)
{
	return stats->k && !stats->is_static;
}

static double textbook_rate(double bits, double k, double items)
{
	return pow(-expm1(-k * items / bits), k);
}

static double textbook_bits(double items, double rate)
{
	return -items * log(rate) / (M_LN2 * M_LN2);
}

static void print_sizing(const struct kbloom_stats *stats)
{
	printf("sizing:   ");
	if (stats->k)
		printf("m=%" PRIu64 " k=%u ", stats->m, stats->k);
	printf("n=%" PRIu64 " p=%g hash=%s", stats->n, stats->p, stats->hash);
	if (fold_in(stats) != KBLOOM_FOLD_NONE)
		printf(" fold=%s", stats->fold);
	putchar('\n');
	printf("kind:     %s, which %s delete\n", stats->kind, stats->can_delete ? "can" : "cannot");
	if (stats->is_static)
		printf("mode:     is built once, and takes no change\n");
	else if (stats->window)
		printf("mode:     forgets items %" PRIu64 " to %.10g s after their last add\n",
		       stats->window, stats->window * 1.5);
	else
		printf("mode:     %s\n", stats->grow ? "grows past n, and keeps its rate" : "fixed");
}

static bool has_grown(const struct kbloom_stats *stats)
{
	return stats->grow && stats->layers > 1;
}

static void print_if_outgrown(const struct kbloom_stats *stats)
{
	const char *words = text_of("n=%" PRIu64 " p=%g%s", stats->items, stats->p,
				    has_bits(stats) ? "" : text_of(" kind=%s", stats->kind));
	struct kbloom_stats fresh;

	if (has_grown(stats) && stats->items > stats->first_n && kbloom_size(words, &fresh) >= 0 &&
	    stats->bytes >= 2 * fresh.bytes && stats->bytes - fresh.bytes >= MIN_SAVING)
		printf("note:     it has outgrown its first n; a new filter with %s would take %s\n",
		       words, human_bytes(fresh.bytes));
}

static void print_contents(const struct kbloom_stats *stats)
{
	double load = (double)stats->items / stats->first_n;

	printf("layers:   %u", stats->layers);
	if (has_grown(stats))
		printf(", grown from a first n of %" PRIu64, stats->first_n);
	printf("\nmemory:   %s, %.1f%% of its %s\n", human_bytes(stats->bytes), 100 * stats->fill,
	       has_bits(stats) ? "bits set" : "slots taken");
	printf("items:    about %" PRIu64 ", ", stats->items);
	if (has_grown(stats))
		printf("%.1f times the first n\n", load);
	else
		printf("%.1f%% of n\n", 100 * load);
}

static void print_static_contents(const struct kbloom_stats *stats)
{
	printf("memory:   %s", human_bytes(stats->bytes));
	if (stats->items)
		printf(", %.2f bits an item", (double)stats->m / stats->items);
	printf("\nitems:    %" PRIu64 "\n", stats->items);
}

static void print_summary(const struct kbloom_stats *stats, const char *file)
{
	printf("filter:   %s%s%s%s\n", file ? file : node_of(stats->name),
	       stats->full ? ", FULL" : "", stats->suspended ? ", SUSPENDED" : "",
	       stats->sealed ? ", sealed" : "");
	print_sizing(stats);
	if (stats->is_static)
		print_static_contents(stats);
	else
		print_contents(stats);
	printf("fpr:      %.3g", stats->fpr);
	if (has_bits(stats) && stats->layers == 1)
		printf(" (one textbook array of this m and k: %.3g)",
		       textbook_rate(stats->m, stats->k, stats->items));
	putchar('\n');
	if (stats->live)
		printf("traffic:  %" PRIu64 " adds, %" PRIu64 " queries, %" PRIu64 " hits, %" PRIu64
		       " deletes\n", stats->adds, stats->queries, stats->hits, stats->deletes);
	if (stats->live && stats->owner >= 0)
		printf("owner:    user %" PRId64 "\n", stats->owner);
	if (stats->bpf)
		printf("bpf:      programs may change it; %" PRIu64 " changes refused\n",
		       stats->refused);
	if (stats->checkpoint)
		printf("kept:     last saved %.0f s ago\n",
		       floor(seconds_on(CLOCK_REALTIME) - stats->checkpoint));
	print_if_outgrown(stats);
}

int run_stats(const struct options *options)
{
	struct kbloom_stats stats[KBLOOM_MAX_FILTERS];
	size_t i, count = 1;

	if (options->json && options->prometheus)
		die("give --json or --prometheus, not both");
	if (options->all && (*options->filter || options->file))
		die("give one filter or --all, not both");
	if (options->all)
		count = read_all(stats);
	else
		*stats = read_one(options);

	if (options->prometheus) {
		print_prometheus(stats, count, options->file);
		return EXIT_SUCCESS;
	}
	for (i = 0; i < count; i++) {
		if (options->json) {
			print_json(&stats[i], options->file);
			continue;
		}
		if (i)
			putchar('\n');
		print_summary(&stats[i], options->file);
	}
	return EXIT_SUCCESS;
}

static const char *mode_of(const struct kbloom_stats *stats)
{
	if (stats->window)
		return "windowed";
	return stats->grow ? "growing" : "fixed";
}

int run_list(const struct options *options)
{
	struct kbloom_stats all[KBLOOM_MAX_FILTERS], *stats;
	size_t count = read_all(all);

	printf("%-20s %12s %12s %9s %9s %11s  %-11s  %s\n", "NAME", "ITEMS", "N", "FPR", "P",
	       "MEMORY", "KIND", "STATE");
	for (stats = all; stats < all + count; stats++)
		printf("%-20s %12" PRIu64 " %12" PRIu64 " %9.3g %9.3g %11s  %-11s  %s%s%s%s\n",
		       *stats->name ? stats->name : "(default)", stats->items, stats->n, stats->fpr,
		       stats->p, human_bytes(stats->bytes), stats->kind, mode_of(stats),
		       stats->full ? ",full" : "", stats->sealed ? ",sealed" : "",
		       stats->suspended ? ",suspended" : "");
	return EXIT_SUCCESS;
}

static void print_size_if_built(const struct kbloom_stats *stats)
{
	const char *words = text_of("kind=static n=%" PRIu64 " p=%g", stats->n, stats->p);
	struct kbloom_stats built;

	if (!stats->window && stats->p_stated && kbloom_size(words, &built) >= 0 &&
	    built.bytes + MIN_SAVING < stats->bytes)
		printf("note:     if the list is known and will not change, 'bloomctl build' takes %s\n",
		       human_bytes(built.m / 8));
}

int run_size(const struct options *options)
{
	struct kbloom_stats stats = words_size("", words_join(options->argv, options->argc), false);
	/* A block takes up to eight of an item's bits, and a fingerprint lies in one. */
	unsigned int lines = has_bits(&stats) ? (stats.k + 7) / 8 : 1;

	print_sizing(&stats);
	printf("memory:   %s, %.1f bits an item, %.2f times the textbook's\n",
	       human_bytes(stats.m / 8), (double)stats.m / stats.n,
	       stats.m / textbook_bits(stats.n, stats.p));
	printf("fpr:      %.3g at n items\n", stats.fpr);
	if (stats.is_static)
		return EXIT_SUCCESS;
	printf("an add:   touches %u cache line%s\n", lines, lines > 1 ? "s" : "");
	print_size_if_built(&stats);
	return EXIT_SUCCESS;
}
