// SPDX-License-Identifier: GPL-2.0
/*
 * Handles that gather a list, for a static filter to be built from. They take adds as any handle
 * does, with its keys, folds and long items, and keep only the hashes.
 */
#include "../../filter/stats.h"
#include "../error.h"
#include "../items.h"
#include "../local.h"
#include "../stats.h"
#include "solver.h"

#define HASHES_AT_ONCE	SZ_4K
/* Unlike /tmp, this is on a disk. */
#define USUAL_DIRECTORY	"/var/tmp"

/**
 * struct builder - a handle that gathers a list
 * @handle: what the caller has
 * @lock: for the rest, of which the key and the directory never change
 * @sizing: of the filter to come
 * @sorter: the hashes so far
 * @adds: how many those are
 * @err: 0, or why some hashes are lost
 * @directory: where they wait
 */
struct builder {
	struct kbloom handle;
	struct mutex lock;	/* held during a build too */
	struct bloom_sizing sizing;
	struct kb_sorter *sorter;
	u64 adds;
	int err;
	char directory[];
};

static struct builder *builder_of(struct kbloom *handle)
{
	return container_of(handle, struct builder, handle);
}

static int explain(const struct builder *builder, int err)
{
	if (err == -ENOMEM)
		return kb_fail(err, "there is not enough memory to build the filter");
	if (err == -EBADF)
		return kb_fail(err, "this list is being gathered by the parent process");
	return kb_fail_system(err, "cannot keep the list's hashes in %s", builder->directory);
}

static int only_adds(void)
{
	return kb_fail(-EINVAL, "a list that is being gathered takes only adds: build it first");
}

/* ---- Items ---- */

/* @items have these @hashes. Returns KB_OTHER_FOLD if they were not ready for that. */
static int keep(struct builder *builder, struct kb_items *items, const struct bloom_hashes *hashes)
{
	int err;
	u32 i;

	mutex_lock(&builder->lock);
	err = kb_match_fold(items, builder->sizing.fold);
	for (i = 0; !err && !builder->err && i < hashes->count; i++, builder->adds++)
		builder->err = kb_sorter_add(builder->sorter,
					     (u64)hashes->high[i] << 32 | hashes->low[i]);
	if (!err && builder->err)
		err = explain(builder, builder->err);
	mutex_unlock(&builder->lock);
	return err;
}

static int builder_run(struct kbloom *handle, struct kb_items *items)
{
	struct builder *builder = builder_of(handle);
	u32 high[HASHES_AT_ONCE], low[HASHES_AT_ONCE];
	struct bloom_hashes hashes = { builder->sizing.key, high, low, 0, HASHES_AT_ONCE };
	struct kb_items hashed = *items;
	int stop, err;

	if (items->batch.op != KBLOOM_ADD && !kb_is_finished(items))
		return only_adds();
	stop = kb_is_finished(items) ? 0 : kb_hash_items(&hashes, &hashed);
	err = keep(builder, items, &hashes);
	if (err)
		return err;
	items->batch = hashed.batch;
	return stop ? kb_refused(handle, KBLOOM_ADD, stop) : 0;
}

static int builder_change(struct kbloom *handle, int op, const void *item, size_t size)
{
	struct builder *builder = builder_of(handle);
	u64 hash = bloom_hash(&builder->sizing.key, item, size);
	u32 high = upper_32_bits(hash), low = lower_32_bits(hash);
	struct kb_items unfolded = { };
	int err;

	if (op != KBLOOM_ADD)
		return only_adds();
	err = keep(builder, &unfolded, &(struct bloom_hashes){ .high = &high, &low, 1 });
	return err == KB_OTHER_FOLD ? kb_run_one(handle, op, item, size, unfolded.fold) : err;
}

/* ---- The list as a whole ---- */

static int builder_stats(struct kbloom *handle, struct kbloom_stats *stats)
{
	struct builder *builder = builder_of(handle);
	struct bloom_stats found;

	mutex_lock(&builder->lock);
	bloom_sizing_describe(&builder->sizing, &found);
	found.adds = builder->adds;
	mutex_unlock(&builder->lock);
	found.room = U64_MAX;
	kb_convert_stats(stats, &found);
	return 0;
}

static int builder_set_fold(struct kbloom *handle, u32 fold)
{
	struct builder *builder = builder_of(handle);
	int err = 0;

	mutex_lock(&builder->lock);
	if (fold != builder->sizing.fold)
		err = kb_check_first_fold(handle, builder->sizing.fold, fold, builder->adds);
	if (!err)
		builder->sizing.fold = fold;
	mutex_unlock(&builder->lock);
	return err;
}

static struct bloom_table *builder_pin(struct kbloom *handle, struct bloom_allocator *alloc)
{
	struct builder *builder = builder_of(handle);
	struct bloom_table *table;

	mutex_lock(&builder->lock);
	if (builder->err)
		table = ERR_PTR(builder->err);
	else
		table = kb_solve(builder->sorter, builder->directory, builder->sizing, alloc);
	mutex_unlock(&builder->lock);
	if (IS_ERR(table))
		explain(builder, PTR_ERR(table));
	return table;
}

/* The sorter's file is the parent's too. */
static void builder_forked(struct kbloom *handle)
{
	builder_of(handle)->err = -EBADF;
}

static int builder_destroy(struct kbloom *handle)
{
	kb_sorter_destroy(builder_of(handle)->sorter);
	free(builder_of(handle));
	return 0;
}

#define REFUSED(name, ...)			\
	static int builder_##name(__VA_ARGS__)	\
	{					\
		return only_adds();		\
	}

REFUSED(ask, struct kbloom *handle, const void *item, u32 size)
REFUSED(begin_turn, struct kbloom *handle, bool wait, u64 *room)
REFUSED(end_turn, struct kbloom *handle)
REFUSED(clear, struct kbloom *handle)
REFUSED(seal, struct kbloom *handle, bool sealed)
REFUSED(load, struct kbloom *handle, int fd)
REFUSED(merge, struct kbloom *handle, struct kbloom *other, bool force)
REFUSED(write, struct kbloom *handle, struct kb_output *output)

static const struct kb_ops builder_ops = {
	.ask = builder_ask,
	.change = builder_change,
	.run = builder_run,
	.begin_turn = builder_begin_turn,
	.end_turn = builder_end_turn,
	.stats = builder_stats,
	.clear = builder_clear,
	.seal = builder_seal,
	.set_fold = builder_set_fold,
	.load = builder_load,
	.merge = builder_merge,
	.write = builder_write,
	.pin = builder_pin,
	.forked = builder_forked,
	.destroy = builder_destroy,
};

static int read_words(const char *words, struct bloom_sizing *sizing)
{
	struct bloom_why why;
	int err = kb_parse_words(words, sizing);

	if (err)
		return err;
	if (bloom_sizing_has(sizing, BLOOM_WORD_KIND) && sizing->kind != BLOOM_KIND_STATIC)
		return kb_fail(-EINVAL, "only a filter of kind=static is built: create any other");
	if (bloom_sizing_has(sizing, BLOOM_WORD_N))
		return kb_fail(-EINVAL, "a build takes no n, as it counts the items itself");
	sizing->kind = BLOOM_KIND_STATIC;
	err = bloom_sizing_resolve(sizing, &why);
	if (err)
		return kb_fail_why(err, NULL, &why);
	sizing->n = 0;
	sizing->m = 0;
	if (!bloom_sizing_has(sizing, BLOOM_WORD_SEED))
		sizing->key.seed = get_random_u64();
	return 0;
}

/* A directory that the caller has chosen is tried at once, before any work depends on it. */
static int begin_list(struct builder *builder, bool tries_directory)
{
	int err = -ENOMEM;

	builder->sorter = kb_sorter_create(builder->directory);
	if (builder->sorter)
		err = tries_directory ? kb_sorter_open_file(builder->sorter) : 0;
	return err ? explain(builder, err) : 0;
}

struct kbloom *kbloom_gather(const char *words, const char *directory)
{
	const char *place = directory ?: secure_getenv("TMPDIR") ?: USUAL_DIRECTORY;
	struct builder *builder = calloc(1, sizeof(*builder) + strlen(place) + 1);
	int err;

	if (!builder)
		return kb_null(kb_no_memory());
	memcpy(builder->directory, place, strlen(place));
	mutex_init(&builder->lock);
	builder->handle = (struct kbloom){
		.ops = &builder_ops, .name = "the list", .lock = &builder->lock,
	};
	err = read_words(words, &builder->sizing) ?: begin_list(builder, directory);
	if (err) {
		builder_destroy(&builder->handle);
		return kb_null(err);
	}
	kb_enlist(&builder->handle);
	return &builder->handle;
}

struct kbloom *kbloom_build(struct kbloom *list)
{
	if (list->ops != &builder_ops)
		return kb_null(kb_fail(-EINVAL, "%s is not from kbloom_gather()", list->name));
	return kb_private_from(list);
}
