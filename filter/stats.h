/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The statistics. sysfs, the library, JSON, Prometheus and Python are all made
 * from the one table here. A new one needs a row, and a field in the two ABIs.
 */
#ifndef BLOOM_STATS_H
#define BLOOM_STATS_H

#include "table.h"

enum bloom_statistic_type {
	BLOOM_AS_COUNT,
	BLOOM_AS_BITS,		/* a count, whose metric is in bytes */
	BLOOM_AS_RATE,
	BLOOM_AS_FLAG,
	BLOOM_AS_HASH,
	BLOOM_AS_KIND,
	BLOOM_AS_FOLD,
	BLOOM_AS_USER,
};

#define BLOOM_IS(flag)	!!(s->flags & BLOOM_STATS_##flag)

static inline u32 bloom_stats_fold(const struct bloom_stats *stats)
{
	return (stats->flags & BLOOM_STATS_FOLD_MASK) >> BLOOM_STATS_FOLD_SHIFT;
}

/*
 * A row has the name, the value in the struct bloom_stats *s, the type, the scope, the
 * name of a metric or NULL, and the meaning. The scope is a WORD of the sizing, ANY filter,
 * a LIVE one, ACCESS to a live one that insmod can set, or the MODULE. Numbers with no metric
 * serve those who manage filters, and are left out of reports. Prometheus's linter refuses a
 * metric with "bits" in its name.
 */
#define BLOOM_STATISTICS(ROW) \
	ROW(m, s->m, BITS, WORD, "size_bytes", "The size of all layers.") \
	ROW(k, s->k, COUNT, WORD, "positions_per_item", \
	    "Bits set for each item, in the newest layer; or of a static filter's slot.") \
	ROW(n, s->n, COUNT, WORD, "capacity_items", "Items that the layers were sized for.") \
	ROW(p, s->p, RATE, WORD, "target_false_positive_ratio", \
	    "The false-positive rate to keep within.") \
	ROW(grow, BLOOM_IS(GROW), FLAG, WORD, "grows", "1 if layers are added as needed.") \
	ROW(window, s->window, COUNT, WORD, "window_seconds", \
	    "How long items are remembered; 0 is for ever.") \
	ROW(hash, s->hash, HASH, WORD, NULL, "jhash or siphash.") \
	ROW(adds, s->adds, COUNT, LIVE, "adds_total", "Adds, and claims answered 0.") \
	ROW(queries, s->queries, COUNT, LIVE, "queries_total", "Questions and claims.") \
	ROW(hits, s->hits, COUNT, LIVE, "hits_total", "Questions and claims answered 1.") \
	ROW(items, s->items, COUNT, ANY, "items", "Distinct items, estimated.") \
	ROW(bits_set, s->bits_set, COUNT, ANY, "positions_set", \
	    "Bits that are 1, or slots that are taken.") \
	ROW(fill, s->fill, RATE, ANY, "fill_ratio", \
	    "The share of bits that are 1, or of slots taken.") \
	ROW(fpr, s->fpr, RATE, ANY, "false_positive_ratio", \
	    "The chance of a 1 for an absent item.") \
	ROW(bytes, s->bytes, COUNT, ANY, "memory_bytes", "Memory that the layers take.") \
	ROW(full, BLOOM_IS(FULL), FLAG, ANY, "full", \
	    "1 if it cannot take another item within its rate.") \
	ROW(sealed, BLOOM_IS(SEALED), FLAG, ANY, "sealed", "1 if changes are refused.") \
	ROW(kind, s->kind, KIND, WORD, NULL, "bloom, fingerprint or static.") \
	ROW(layers, s->layers, COUNT, ANY, "layers", "Layers, which growth adds.") \
	ROW(first_n, s->first_n, COUNT, ANY, "first_capacity_items", \
	    "The n that it was made with.") \
	ROW(deletes, s->deletes, COUNT, LIVE, "deletes_total", "Deletes.") \
	ROW(suspended, BLOOM_IS(SUSPENDED), FLAG, LIVE, "suspended", \
	    "1 if every item is refused.") \
	ROW(bpf, BLOOM_IS(BPF), FLAG, ACCESS, "allows_bpf", "1 if BPF programs may change it.") \
	ROW(refused, s->refused, COUNT, LIVE, "refused_total", \
	    "Changes from BPF programs that got EBUSY or EAGAIN.") \
	ROW(max_bytes, s->max_bytes, COUNT, MODULE, "max_bytes", \
	    "The most memory for all filters together.") \
	ROW(used_bytes, s->used_bytes, COUNT, MODULE, "used_bytes", \
	    "Memory that all filters together hold.") \
	ROW(room, s->room, COUNT, ANY, "room_items", \
	    "New items that claims are sure to be given.") \
	ROW(p_stated, BLOOM_IS(P_STATED), FLAG, ANY, NULL, "1 if claims go on until it is full.") \
	ROW(strict, BLOOM_IS(STRICT), FLAG, ANY, NULL, "1 if adds are refused when it is full.") \
	ROW(changes, s->changes, COUNT, ANY, "changes_total", \
	    "Rises with all that may change the items.") \
	ROW(fold, bloom_stats_fold(s), FOLD, WORD, NULL, \
	    "none, lower or unicode: how programs fold its items.") \
	ROW(checkpoint, s->checkpoint, COUNT, LIVE, "checkpoint_timestamp_seconds", \
	    "When a kept filter was last saved, in seconds since 1970; otherwise 0.") \
	ROW(owner, s->owner, USER, LIVE, NULL, "The user that may manage it, or -1.") \
	ROW(id, s->id, COUNT, LIVE, NULL, "Tells it from other filters of its name.")

const char *bloom_statistic_text(enum bloom_statistic_type type, u64 value,
				 struct bloom_decimal *out);
void bloom_table_stats(const struct bloom_table *table, u64 now, struct bloom_stats *stats);

#endif /* BLOOM_STATS_H */
