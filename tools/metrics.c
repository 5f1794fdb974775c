// SPDX-License-Identifier: GPL-2.0
/* Statistics for programs: JSON, and Prometheus's text format. */
#include <iconv.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "metrics.h"
#include "node.h"
#include "report.h"

enum type { U64, U32, FLAG, RATE, TEXT, BITS_AS_BYTES };

#define TYPE_OF(value) _Generic(value, uint64_t : U64, uint32_t : U32, bool : FLAG, double : RATE, \
				const char * : TEXT)
#define FIELD(member) \
	#member, offsetof(struct kbloom_stats, member), TYPE_OF(((struct kbloom_stats *)0)->member)

/* Prometheus's own linter refuses a metric that has "bits" in its name. */
static const struct field {
	const char *member;	/* of the JSON object, or NULL */
	size_t offset;
	enum type type;
	const char *metric;	/* or NULL */
	const char *help;
	bool live_only;
} fields[] = {
	{ FIELD(m) },
	{ NULL, offsetof(struct kbloom_stats, m), BITS_AS_BYTES, "size_bytes",
	  "The size of all layers: m, in bytes." },
	{ FIELD(k), "positions_per_item", "Bits set for each item in the newest layer: k." },
	{ FIELD(n), "capacity_items", "Items that the layers were sized for." },
	{ FIELD(p), "target_false_positive_ratio", "The false-positive rate to keep within." },
	{ FIELD(grow), "grows", "1 if layers are added as needed." },
	{ FIELD(window), "window_seconds", "How long items are remembered; 0 is for ever." },
	{ FIELD(hash) },
	{ FIELD(adds), "adds_total", "Adds, and claims answered 0.", true },
	{ FIELD(queries), "queries_total", "Questions and claims.", true },
	{ FIELD(hits), "hits_total", "Questions and claims answered 1.", true },
	{ FIELD(items), "items", "Distinct items, estimated." },
	{ FIELD(bits_set), "positions_set", "Bits that are 1, or slots that are taken." },
	{ FIELD(fill), "fill_ratio", "The share of bits that are 1, or of slots that are taken." },
	{ FIELD(fpr), "false_positive_ratio", "The chance that an absent item is answered 1." },
	{ FIELD(bytes), "memory_bytes", "Memory that the layers take." },
	{ FIELD(full), "full", "1 if it cannot take another item within its rate." },
	{ FIELD(sealed), "sealed", "1 if changes are refused." },
	{ FIELD(kind) },
	{ FIELD(layers), "layers", "Layers, which growth adds." },
	{ FIELD(first_n), "first_capacity_items", "The n that it was made with." },
	{ FIELD(deletes), "deletes_total", "Deletes.", true },
	{ FIELD(suspended), "suspended", "1 if all is refused, for want of a restore.", true },
	{ FIELD(max_bytes), "max_bytes", "The most memory for all filters together.", true },
	{ FIELD(used_bytes), "used_bytes", "Memory that all filters together hold.", true },
};

static void print_value(const struct field *field, const struct kbloom_stats *stats)
{
	const void *value = (const char *)stats + field->offset;

	switch (field->type) {
	case U64:
		printf("%" PRIu64, *(const uint64_t *)value);
		break;
	case BITS_AS_BYTES:
		printf("%" PRIu64, *(const uint64_t *)value / 8);
		break;
	case U32:
		printf("%" PRIu32, *(const uint32_t *)value);
		break;
	case FLAG:
		printf("%d", *(const bool *)value);
		break;
	case RATE:
		printf("%g", *(const double *)value);
		break;
	case TEXT:
		printf("\"%s\"", *(const char *const *)value);
		break;
	}
}

/* Neither format has a way to write other bytes. */
static void check_utf8(const char *file)
{
	char *in = (char *)file, *copy = text_of("%s", file), *out = copy;
	size_t left = strlen(file), room = left;
	iconv_t converter = iconv_open("UTF-8", "UTF-8");

	if (converter == (iconv_t)-1 || iconv(converter, &in, &left, &out, &room))
		die("the name %s is not UTF-8, as this format needs: %m", file);
	iconv_close(converter);
	free(copy);
}

/* The two formats differ only in that JSON escapes every control character. */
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

void print_json(const struct kbloom_stats *stats, const char *file)
{
	const struct field *field;

	check_utf8(file ?: "");
	printf("{\"name\":");
	print_string(file ?: stats->name, true);
	for (field = fields; field < fields + ARRAY_SIZE(fields); field++) {
		if (!field->member)
			continue;
		printf(",\"%s\":", field->member);
		print_value(field, stats);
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
	print_string(file ?: node + strlen("/dev/"), false);
	free(node);
}

void print_prometheus(const struct kbloom_stats *stats, size_t count, const char *file)
{
	const struct field *field;
	size_t i;

	check_utf8(file ?: "");
	print_heading("info", "The filter's kind and hash; always 1.");
	for (i = 0; i < count; i++) {
		print_series("info", &stats[i], file);
		printf(",kind=\"%s\",hash=\"%s\"} 1\n", stats[i].kind, stats[i].hash);
	}
	for (field = fields; field < fields + ARRAY_SIZE(fields); field++) {
		if (!field->metric || (file && field->live_only))
			continue;
		print_heading(field->metric, field->help);
		for (i = 0; i < count; i++) {
			print_series(field->metric, &stats[i], file);
			printf("} ");
			print_value(field, &stats[i]);
			putchar('\n');
		}
	}
}
