// SPDX-License-Identifier: GPL-2.0
/* Sizing words and statistics, between the core's forms and the caller's. */
#include <locale.h>

#include "../filter/stats.h"
#include "error.h"
#include "memory.h"
#include "stats.h"

/* The sizing is not resolved yet. */
int kb_parse_words(const char *words, struct bloom_sizing *sizing)
{
	char *copy = strdup(words ?: "");
	struct bloom_why why;
	int err;

	*sizing = (struct bloom_sizing){ };
	if (!copy)
		return kb_no_memory();
	err = bloom_sizing_parse(sizing, copy, &why);
	free(copy);
	return err ? kb_fail_why(err, NULL, &why) : 0;
}

/* The program's own locale may have a decimal comma. */
static double parse_rate(const char *text)
{
	locale_t plain = newlocale(LC_ALL_MASK, "C", 0);
	double rate = strtod_l(text, NULL, plain);

	freelocale(plain);
	return rate;
}

enum scope { WORD, ANY, LIVE, ACCESS, MODULE };

#define SIZE(name)	sizeof(((struct kbloom_stats *)0)->name)
#define FIELD(name)	offsetof(struct kbloom_stats, name), SIZE(name)
#define ROW(name, value, type, scope, metric, help) \
	{ #name, FIELD(name), BLOOM_AS_##type, scope, metric, help },
#define VALUE(name, value, ...)	value,

static const struct row {
	const char *name;
	size_t offset, size;
	enum bloom_statistic_type type;
	enum scope scope;
	const char *metric, *help;
} rows[] = { BLOOM_STATISTICS(ROW) };

static bool is_word(const struct row *row)
{
	return row->type == BLOOM_AS_HASH || row->type == BLOOM_AS_KIND ||
	       row->type == BLOOM_AS_FOLD;
}

/* The core's own copy of the name of a hash, a kind or a fold, which lasts. */
static const char *known_word(const struct row *row, const char *text)
{
	const char *word;
	u64 value = 0;

	/* An older module lacks the file, and has only the first value. */
	if (!*text)
		return bloom_statistic_text(row->type, 0, NULL);
	do
		word = bloom_statistic_text(row->type, value++, NULL);
	while (strcmp(word, text) && strcmp(word, "unknown"));
	return word;
}

/* All values come as the text of sysfs, so that they agree with it, and p=1e-6 stays 1e-6. */
static void set(struct kbloom_stats *stats, const struct row *row, const char *text)
{
	void *field = (void *)stats + row->offset;

	if (is_word(row))
		*(const char **)field = known_word(row, text);
	else if (row->type == BLOOM_AS_RATE)
		*(double *)field = parse_rate(text);
	else if (row->type == BLOOM_AS_FLAG)
		*(bool *)field = *text == '1';
	else if (row->size == sizeof(u32))
		*(u32 *)field = strtoul(text, NULL, 10);
	else
		*(u64 *)field = strtoull(text, NULL, 10);
}

static void describe(struct kbloom_stats *stats, const char *name)
{
	*stats = (struct kbloom_stats){ };
	snprintf(stats->name, sizeof(stats->name), "%.*s", KBLOOM_MAX_NAME, name);
}

static void note_kind(struct kbloom_stats *stats)
{
	u32 i;

	for (i = 0; i < BLOOM_KINDS; i++) {
		if (stats->kind == bloom_kinds[i]->name) {
			stats->can_delete = bloom_kinds[i]->remove;
			stats->is_static = bloom_kind_is_static(bloom_kinds[i]);
		}
	}
}

void kb_convert_stats(struct kbloom_stats *stats, const struct bloom_stats *s)
{
	const u64 values[] = { BLOOM_STATISTICS(VALUE) };
	struct bloom_decimal text;
	size_t i;

	describe(stats, s->name);
	for (i = 0; i < ARRAY_SIZE(rows); i++)
		set(stats, &rows[i], bloom_statistic_text(rows[i].type, values[i], &text));
	note_kind(stats);
}

/* The live filter @name's statistics. @read gives its sysfs files, or the module's for NULL. */
void kb_collect_stats(struct kbloom_stats *stats, const char *name,
		      bool (*read)(const char *name, const char *file, struct kb_text *value))
{
	const struct row *row;
	struct kb_text value;

	describe(stats, name);
	stats->live = true;
	for (row = rows; row < rows + ARRAY_SIZE(rows); row++) {
		read(row->scope == MODULE ? NULL : name, row->name, &value);
		set(stats, row, value.text);
	}
	note_kind(stats);
}

/* The row that has this @index among those that are reported, or NULL. */
static const struct row *reported_row(size_t index)
{
	const struct row *row;
	size_t count = 0;

	for (row = rows; row < rows + ARRAY_SIZE(rows); row++) {
		if (!row->metric && !is_word(row))
			continue;
		if (count == index)
			return row;
		count++;
	}
	return NULL;
}

bool kbloom_statistic(const struct kbloom_stats *stats, size_t index, struct kbloom_statistic *out)
{
	const struct row *row = reported_row(index);
	const void *field;

	if (!row)
		return false;
	field = (const void *)stats + row->offset;
	*out = (struct kbloom_statistic){ row->name, row->metric, row->help, row->scope >= LIVE };
	if (is_word(row)) {
		out->type = KBLOOM_WORD;
		out->word = *(const char *const *)field;
	} else if (row->type == BLOOM_AS_RATE) {
		out->type = KBLOOM_RATE;
		out->rate = *(const double *)field;
	} else if (row->type == BLOOM_AS_FLAG) {
		out->type = KBLOOM_FLAG;
		out->count = *(const bool *)field;
	} else {
		out->type = row->type == BLOOM_AS_BITS ? KBLOOM_BITS : KBLOOM_COUNT;
		out->count = row->size == sizeof(u32) ? *(const u32 *)field : *(const u64 *)field;
	}
	return true;
}

int kbloom_size(const char *words, struct kbloom_stats *stats)
{
	struct bloom_sizing sizing;
	struct bloom_stats planned;
	struct bloom_shape shape;
	struct bloom_why why;
	int err = kb_parse_words(words, &sizing);

	if (err)
		return err;
	err = bloom_sizing_resolve(&sizing, &why);
	if (err)
		return kb_fail_why(err, NULL, &why);
	shape = bloom_sizing_shape(&sizing);
	bloom_sizing_describe(&sizing, &planned);
	planned.bytes = kb_blocks_size(shape) * planned.layers;
	planned.fpr = bloom_kinds[sizing.kind]->expected(shape, sizing.n);
	kb_convert_stats(stats, &planned);
	return bloom_sizing_has(&sizing, BLOOM_WORD_P) || bloom_sizing_has(&sizing, BLOOM_WORD_M);
}
