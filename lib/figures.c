// SPDX-License-Identifier: GPL-2.0
/* Sizing words and statistics, between the core's forms and the caller's. */
#include <locale.h>

#include "../filter/memory.h"
#include "../filter/words.h"
#include "error.h"
#include "figures.h"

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
double kb_parse_rate(const char *text)
{
	locale_t plain = newlocale(LC_ALL_MASK, "C", 0);
	double rate = strtod_l(text, NULL, plain);

	freelocale(plain);
	return rate;
}

/* By way of its text, so that p=1e-6 comes back as 1e-6, and all agrees with sysfs. */
static double rate_of(u64 chance)
{
	return kb_parse_rate(bloom_chance_text(chance, &(struct bloom_decimal){ }));
}

void kb_convert_stats(struct kbloom_stats *to, const struct bloom_stats *from)
{
	*to = (struct kbloom_stats){
		.kind = from->kind < BLOOM_KINDS ? bloom_kinds[from->kind].name : "unknown",
		.hash = from->hash < BLOOM_HASHES ? bloom_hash_names[from->hash] : "unknown",
		.id = from->id,
		.m = from->m,
		.n = from->n,
		.first_n = from->first_n,
		.k = from->k,
		.layers = from->layers,
		.window = from->window,
		.p = rate_of(from->p),
		.fpr = rate_of(from->fpr),
		.fill = rate_of(from->fill),
		.items = from->items,
		.bits_set = from->bits_set,
		.bytes = from->bytes,
		.adds = from->adds,
		.queries = from->queries,
		.hits = from->hits,
		.deletes = from->deletes,
		.max_bytes = from->max_bytes,
		.used_bytes = from->used_bytes,
		.room = from->room,
		.changes = from->changes,
		.owner = from->owner == BLOOM_NO_OWNER ? -1 : (int64_t)from->owner,
		.grow = from->flags & BLOOM_STATS_GROW,
		.full = from->flags & BLOOM_STATS_FULL,
		.sealed = from->flags & BLOOM_STATS_SEALED,
		.suspended = from->flags & BLOOM_STATS_SUSPENDED,
		.p_stated = from->flags & BLOOM_STATS_P_STATED,
		.strict = from->flags & BLOOM_STATS_STRICT,
	};
	memcpy(to->name, from->name, KBLOOM_MAX_NAME);
}

int kbloom_size(const char *words, struct kbloom_stats *stats)
{
	struct bloom_sizing sizing;
	struct bloom_stats figures;
	struct bloom_why why;
	int err = kb_parse_words(words, &sizing);

	if (err)
		return err;
	err = bloom_sizing_resolve(&sizing, &why);
	if (err)
		return kb_fail_why(err, NULL, &why);
	bloom_sizing_describe(&sizing, &figures);
	figures.bytes = bloom_memory_size(bloom_sizing_shape(&sizing)) * figures.layers;
	figures.fpr = bloom_sizing_rate(&sizing);
	kb_convert_stats(stats, &figures);
	return bloom_sizing_has(&sizing, BLOOM_WORD_P) || bloom_sizing_has(&sizing, BLOOM_WORD_M) ||
	       sizing.kind == BLOOM_KIND_FINGERPRINT;
}
