// SPDX-License-Identifier: GPL-2.0
/* stats, list and size: figures for people, and for programs. */
#include <glob.h>
#include <math.h>

#include "bloomctl.h"

/* Not the seed, which is a secret. */
static const struct field {
	const char *name;
	const char *metric;	/* or NULL, for the one that is no number */
	const char *help;
} fields[] = {
	{ "m", "bits", "Bits in all layers." },
	{ "k", "bits_per_item", "Bits set for each item in the newest layer." },
	{ "n", "capacity_items", "Items that the layers were sized for." },
	{ "p", "target_false_positive_ratio", "The false-positive rate that was asked for." },
	{ "grow", "grows", "1 if layers are added as needed." },
	{ "window", "window_seconds", "How long items are remembered; 0 is for ever." },
	{ "hash" },
	{ "adds", "adds_total", "Adds, and claims answered 0." },
	{ "queries", "queries_total", "Questions and claims." },
	{ "hits", "hits_total", "Questions and claims answered 1." },
	{ "items", "items", "Distinct items, estimated." },
	{ "bits_set", "bits_set", "Bits that are 1." },
	{ "fill", "fill_ratio", "The share of bits that are 1." },
	{ "fpr", "false_positive_ratio", "The chance that an absent item is answered 1." },
	{ "bytes", "memory_bytes", "Memory held." },
	{ "full", "full", "1 if claims are refused." },
	{ "sealed", "sealed", "1 if adds and claims are refused." },
};

/* All values of one filter, as sysfs spells them, which suits JSON and Prometheus too. */
struct reading {
	char name[BLOOM_MAX_NAME + 1];
	char values[ARRAY_SIZE(fields)][32];
};

static struct reading readings[BLOOM_MAX_FILTERS + 1];

static const char *text(const struct reading *reading, const char *name)
{
	size_t i = 0;

	while (strcmp(fields[i].name, name))
		i++;
	return reading->values[i];
}

static double number(const struct reading *reading, const char *name)
{
	return strtod(text(reading, name), NULL);
}

static bool take_reading(struct reading *reading, const char *filter)
{
	size_t i;

	snprintf(reading->name, sizeof(reading->name), "%s", filter);
	for (i = 0; i < ARRAY_SIZE(fields); i++)
		if (!read_statistic(filter, fields[i].name, reading->values[i]))
			return false;
	return true;
}

/* Returns how many there are. One that is removed meanwhile is left out. */
static size_t take_readings(const char *filter, bool all)
{
	static const char pattern[] = "/sys/class/misc/bloom-*";
	size_t i, count = 1;
	glob_t found;

	if (!take_reading(readings, filter))
		die_missing(filter, false);
	if (!all || glob(pattern, 0, NULL, &found))
		return count;
	for (i = 0; i < found.gl_pathc && count < ARRAY_SIZE(readings); i++)
		count += take_reading(&readings[count], found.gl_pathv[i] + strlen(pattern) - 1);
	globfree(&found);
	return count;
}

static double textbook_rate(double bits, double k, double items)
{
	return pow(-expm1(-k * items / bits), k);
}

static double textbook_bits(double items, double rate)
{
	return -items * log(rate) / (M_LN2 * M_LN2);
}

static void print_kind(bool grow, double window)
{
	if (window)
		printf("kind:     forgets items %.0f to %.10g s after their last add\n", window,
		       window * 1.5);
	else
		printf("kind:     %s\n", grow ? "grows past n, and keeps its rate" : "fixed");
}

static void print_summary(const struct reading *r)
{
	double m = number(r, "m"), items = number(r, "items");

	printf("filter:   %s%s%s\n", node_of(r->name), number(r, "full") ? ", FULL" : "",
	       number(r, "sealed") ? ", sealed" : "");
	printf("sizing:   m=%s k=%s n=%s p=%s hash=%s\n", text(r, "m"), text(r, "k"), text(r, "n"),
	       text(r, "p"), text(r, "hash"));
	print_kind(number(r, "grow"), number(r, "window"));
	printf("memory:   %s, %.1f%% of its bits set\n", human_bytes(number(r, "bytes")),
	       100 * number(r, "fill"));
	printf("items:    about %s, %.1f%% of n\n", text(r, "items"), 100 * items / number(r, "n"));
	printf("fpr:      %.3g (one textbook array of this m and k: %.3g)\n", number(r, "fpr"),
	       textbook_rate(m, number(r, "k"), items));
	printf("traffic:  %s adds, %s queries, %s hits\n", text(r, "adds"), text(r, "queries"),
	       text(r, "hits"));
}

/* Names are [a-z0-9_-], so neither format has anything to escape. */
static void print_json(const struct reading *reading)
{
	size_t i;

	printf("{\"name\":\"%s\"", reading->name);
	for (i = 0; i < ARRAY_SIZE(fields); i++)
		printf(fields[i].metric ? ",\"%s\":%s" : ",\"%s\":\"%s\"", fields[i].name,
		       reading->values[i]);
	puts("}");
}

static void print_prometheus(size_t count)
{
	size_t i, j;

	for (i = 0; i < ARRAY_SIZE(fields); i++) {
		const char *metric = fields[i].metric;

		if (!metric)
			continue;
		printf("# HELP bloom_%s %s\n# TYPE bloom_%s %s\n", metric, fields[i].help, metric,
		       strstr(metric, "_total") ? "counter" : "gauge");
		for (j = 0; j < count; j++)
			printf("bloom_%s{device=\"%s\"} %s\n", metric,
			       basename(node_of(readings[j].name)), readings[j].values[i]);
	}
}

int run_stats(const struct options *options)
{
	size_t i, count;

	if ((options->json && options->prometheus) || (options->all && *options->filter))
		die("give --json or --prometheus, and -f or --all, not both");
	count = take_readings(options->filter, options->all);
	if (options->prometheus)
		print_prometheus(count);
	for (i = 0; i < count && !options->prometheus; i++) {
		if (i && !options->json)
			putchar('\n');
		(options->json ? print_json : print_summary)(&readings[i]);
	}
	return EXIT_SUCCESS;
}

int run_list(const struct options *options)
{
	size_t count = take_readings("", true);
	const struct reading *r;

	printf("%-20s %12s %12s %9s %9s %11s  %s\n", "NAME", "ITEMS", "N", "FPR", "P", "MEMORY",
	       "STATE");
	for (r = readings; r < readings + count; r++)
		printf("%-20s %12s %12s %9.3g %9.3g %11s  %s%s%s\n",
		       *r->name ? r->name : "(default)",
		       text(r, "items"), text(r, "n"), number(r, "fpr"), number(r, "p"),
		       human_bytes(number(r, "bytes")),
		       number(r, "window") ? "windowed" : number(r, "grow") ? "growing" : "fixed",
		       number(r, "full") ? ",full" : "", number(r, "sealed") ? ",sealed" : "");
	return EXIT_SUCCESS;
}

int run_size(const struct options *options)
{
	struct bloom_sizing sizing;
	struct bloom_decimal p;
	u32 probes;

	parse_sizing(options->argv, options->argc, &sizing);
	probes = bloom_shape_probes(bloom_sizing_shape(&sizing));
	printf("sizing:   m=%llu k=%u n=%llu p=%s hash=%s\n", sizing.m, sizing.k, sizing.n,
	       bloom_chance_text(sizing.p, &p), bloom_hash_names[sizing.key.hash]);
	print_kind(sizing.grow, sizing.window);
	printf("memory:   %s, %.1f bits an item, %.2f times the textbook's\n",
	       human_bytes(sizing.m / 8), (double)sizing.m / sizing.n,
	       sizing.m / textbook_bits(sizing.n, ldexp(sizing.p, -64)));
	printf("fpr:      %.3g at n items\n",
	       ldexp(bloom_shape_rate(bloom_sizing_shape(&sizing), sizing.n), -64));
	printf("an add:   touches %u cache line%s\n", probes, probes > 1 ? "s" : "");
	return EXIT_SUCCESS;
}
