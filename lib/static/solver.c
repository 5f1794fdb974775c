// SPDX-License-Identifier: GPL-2.0
/*
 * From a list's hashes to a static table. filter/kinds/ribbon.c has the picture.
 *
 * Each item is an equation: the slots of its row XOR to its sum. Gaussian elimination moves each
 * row on until it begins at a slot where no other does. A row that vanishes on the way does not
 * fit, and is bumped. The slots are then worked out from the last to the first.
 *
 * A level is solved in shards, each from some ranges of the sorter. The band in which two shards
 * meet is bumped whole, so no row of one reaches the other, and two threads can solve them at once.
 */
#include <signal.h>

#include "../../filter/kinds/ribbon.h"
#include "../snapshots.h"
#include "solver.h"

/* A shard has this many bands or more, so that the one it loses costs at most 0.04%. */
#define SHARD_BANDS	2048

/* ---- Tasks for two threads ---- */

struct tasks {
	int (*run)(struct tasks *tasks, u32 number);
	u32 count;
	u32 next;
	int err;
};

/* Tasks show their progress as the share of the build from @from to @to percent. */
struct share {
	u32 from, to;
};

#define NO_SHARE	((struct share){ })
#define COUNTING	((struct share){ 0, 20 })
#define FIRST_LEVEL	((struct share){ 20, 95 })

static void run_tasks(struct tasks *tasks, struct share share)
{
	while (!READ_ONCE(tasks->err)) {
		u32 number = __atomic_fetch_add(&tasks->next, 1, __ATOMIC_RELAXED);
		int err;

		if (number >= tasks->count)
			return;
		if (share.to)
			kb_progress(share.from + (share.to - share.from) * number / tasks->count,
				    100);
		err = tasks->run(tasks, number);
		if (err)
			WRITE_ONCE(tasks->err, err);
	}
}

static void *help(void *tasks)
{
	run_tasks(tasks, NO_SHARE);
	return NULL;
}

/* The caller's signals stay with its own threads. It does all tasks if it cannot start another. */
static int do_tasks(struct tasks *tasks, struct share share)
{
	sigset_t all, callers;
	pthread_t helper;
	bool has_helper;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &callers);
	has_helper = tasks->count > 1 && !pthread_create(&helper, NULL, help, tasks);
	pthread_sigmask(SIG_SETMASK, &callers, NULL);
	run_tasks(tasks, share);
	if (has_helper)
		pthread_join(helper, NULL);
	return tasks->err;
}

/* ---- Counting ---- */

struct census {
	struct tasks tasks;
	const struct kb_sorter *hashes;
	u64 items;
};

static int count_range(struct tasks *tasks, u32 range)
{
	struct census *census = container_of(tasks, struct census, tasks);
	struct kb_sorted sorted = { };
	int err = kb_sorter_read(census->hashes, range, &sorted);

	__atomic_add_fetch(&census->items, sorted.count, __ATOMIC_RELAXED);
	free(sorted.hashes);
	return err;
}

/* ---- One shard ---- */

/**
 * struct solver - the work on one level
 * @tasks: one for each shard
 * @layer: what is being filled
 * @level: the part of that
 * @hashes: of the items that reach the level
 * @bumped: gets those of them that go on
 * @bumps: counts those
 * @lock: for @bumped and @bumps
 */
struct solver {
	struct tasks tasks;
	const struct bloom_layer *layer;
	struct bloom_level level;
	const struct kb_sorter *hashes;
	struct kb_sorter *bumped;
	u64 bumps;
	struct mutex lock;	/* for @bumped and @bumps */
};

/**
 * struct shard - some whole bands, and their equations
 * @solver: whose it is
 * @first: its first slot in the level
 * @end: the start after its last. Its rows reach one group further.
 * @rows: for each slot from @first on, the row that begins there, or 0
 * @sums: and that row's sum
 */
struct shard {
	struct solver *solver;
	u64 first, end;
	u64 *rows;
	u32 *sums;
};

/* Returns the slot in the shard at which the item's row comes to begin, or -1 if it vanishes. */
static __always_inline long eliminate(struct shard *shard, long slot, u64 hash)
{
	u64 remixed = bloom_remix(hash), row = bloom_row_of(remixed);
	u32 sum = bloom_sum_of(remixed);

	while (shard->rows[slot]) {
		row ^= shard->rows[slot];
		sum ^= shard->sums[slot];
		if (!row)
			return -1;
		slot += __ffs64(row);
		row >>= __ffs64(row);
	}
	shard->rows[slot] = row;
	shard->sums[slot] = sum;
	return slot;
}

/*
 * Put in a band's @count @hashes, and return its threshold. They go from the last start to the
 * first, since the first slots are the ones that the band before has crowded.
 */
static u8 fill_band(struct shard *shard, const u64 *hashes, size_t count)
{
	struct {
		u64 start;
		long slot;
	} placed[BLOOM_BAND_STARTS + BLOOM_GROUP_SLOTS], *last = placed;
	u8 threshold;
	u64 start;

	/* No item is there, so none need be taken for one. */
	if (!count)
		return BLOOM_ALL_BUMPED;
	for (;; last++) {
		if (!count)
			return 0;
		start = bloom_level_start(shard->solver->level, hashes[--count]);
		last->start = start;
		last->slot = eliminate(shard, start - shard->first, hashes[count]);
		if (last->slot < 0)
			break;
	}
	/* No row depends on a later one, so the latest can simply be taken out again. */
	threshold = min_t(u32, start % BLOOM_BAND_STARTS + 1, BLOOM_ALL_BUMPED);
	while (last > placed && bloom_is_bumped(last[-1].start, threshold)) {
		last--;
		shard->rows[last->slot] = 0;
		shard->sums[last->slot] = 0;
	}
	return threshold;
}

/* Give each band its threshold, and leave only the bumped hashes in @sorted. */
static void fill_bands(struct shard *shard, struct kb_sorted *sorted)
{
	const struct solver *solver = shard->solver;
	struct bloom_level level = solver->level;
	u64 *hashes = sorted->hashes, band = shard->first;
	size_t next, bumped, end = 0;

	while (end < sorted->count && bloom_level_start(level, hashes[end]) < band)
		end++;
	/* Those lie in the band that the shard before ends with. */
	bumped = end;
	for (next = end; band < shard->end; band += BLOOM_BAND_STARTS, next = end) {
		u8 threshold;

		while (end < sorted->count &&
		       bloom_level_start(level, hashes[end]) < band + BLOOM_BAND_STARTS)
			end++;
		threshold = fill_band(shard, hashes + next, end - next);
		*bloom_level_threshold(solver->layer, level, band) = threshold;
		while (next < end &&
		       bloom_is_bumped(bloom_level_start(level, hashes[next]), threshold))
			hashes[bumped++] = hashes[next++];
	}
	while (next < sorted->count)
		hashes[bumped++] = hashes[next++];
	sorted->count = bumped;
}

/* Work out the slots. Bit i of a column belongs to the slot i after the present one. */
static void substitute(const struct shard *shard)
{
	const struct solver *solver = shard->solver;
	u64 slot = shard->end - shard->first + BLOOM_GROUP_SLOTS, columns[32] = { };
	u32 bit, k = solver->layer->shape.k;

	while (slot--) {
		u64 row = shard->rows[slot];
		u32 sum = shard->sums[slot];
		__le64 *group;

		for (bit = 0; bit < k; bit++) {
			u64 later = columns[bit] << 1;

			columns[bit] = later | (__builtin_parityll(later & row) ^ (sum >> bit & 1));
		}
		if (slot % BLOOM_GROUP_SLOTS)
			continue;
		group = bloom_level_group(solver->layer, solver->level, shard->first + slot);
		for (bit = 0; bit < k; bit++)
			group[bit] = cpu_to_le64(columns[bit]);
	}
}

static int pass_on(struct solver *solver, const struct kb_sorted *bumped)
{
	int err = 0;
	size_t i;

	mutex_lock(&solver->lock);
	solver->bumps += bumped->count;
	for (i = 0; !err && i < bumped->count; i++)
		err = kb_sorter_add(solver->bumped, bloom_remix(bumped->hashes[i]));
	mutex_unlock(&solver->lock);
	return err;
}

/* The first start of the band in which @range begins. */
static u64 band_of(const struct solver *solver, u32 range)
{
	u64 start = bloom_level_start(solver->level, (u64)range << (64 - KB_RANGE_BITS));

	return start - start % BLOOM_BAND_STARTS;
}

/* Each shard but the last ends with a band that it bumps whole, and the next begins after that. */
static struct shard shard_of(struct solver *solver, u32 first_range, u32 end_range)
{
	struct shard shard = { solver, .end = (u64)solver->level.bands * BLOOM_BAND_STARTS };

	if (first_range)
		shard.first = band_of(solver, first_range) + BLOOM_BAND_STARTS;
	if (end_range < KB_RANGES) {
		shard.end = band_of(solver, end_range);
		*bloom_level_threshold(solver->layer, solver->level, shard.end) = BLOOM_ALL_BUMPED;
	}
	return shard;
}

static int solve_shard(struct tasks *tasks, u32 number)
{
	struct solver *solver = container_of(tasks, struct solver, tasks);
	u32 ranges = KB_RANGES / tasks->count, range = number * ranges, end = range + ranges;
	struct shard shard = shard_of(solver, range, end);
	size_t slots = shard.end - shard.first + BLOOM_GROUP_SLOTS;
	struct kb_sorted sorted = { };
	int err = 0;

	for (; !err && range < end; range++)
		err = kb_sorter_read(solver->hashes, range, &sorted);
	shard.rows = calloc(slots, sizeof(*shard.rows));
	shard.sums = calloc(slots, sizeof(*shard.sums));
	if (!err && (!shard.rows || !shard.sums))
		err = -ENOMEM;
	if (!err) {
		fill_bands(&shard, &sorted);
		substitute(&shard);
		err = pass_on(solver, &sorted);
	}
	free(sorted.hashes);
	free(shard.sums);
	free(shard.rows);
	return err;
}

/* ---- The levels ---- */

static u32 shards_of(struct bloom_level level)
{
	u32 shards = 1;

	while (shards < KB_RANGES && level.bands / (2 * shards) >= SHARD_BANDS)
		shards *= 2;
	return shards;
}

/* Returns 0, an error, or 1 if the last level has bumped some items too. */
static int solve_layer(const struct bloom_layer *layer, const struct kb_sorter *hashes,
		       const char *directory)
{
	struct solver solver = { .layer = layer, .level = bloom_level_at(layer, 0, 0) };
	struct kb_sorter *reaching = NULL;
	int err;

	mutex_init(&solver.lock);
	for (;; solver.level = bloom_level_after(layer, solver.level)) {
		solver.tasks = (struct tasks){ solve_shard, shards_of(solver.level) };
		solver.hashes = reaching ? reaching : hashes;
		solver.bumped = kb_sorter_create(directory);
		solver.bumps = 0;
		if (solver.bumped)
			err = do_tasks(&solver.tasks, solver.level.number ? NO_SHARE : FIRST_LEVEL);
		else
			err = -ENOMEM;
		kb_sorter_destroy(reaching);
		reaching = solver.bumped;
		if (err || solver.level.number == BLOOM_LEVELS - 1)
			break;
	}
	kb_sorter_destroy(reaching);
	return err ? err : solver.bumps > 0;
}

/* A table of zeros for the items of @sizing, with room for @spare more; or NULL. */
static struct bloom_table *new_table(struct bloom_sizing sizing, u64 spare,
				     struct bloom_allocator *alloc)
{
	struct bloom_state state = { .count = 1, .layers[0].n = sizing.n };
	struct bloom_shape *shape = &state.layers[0].shape;
	struct bloom_table *table;

	if (!bloom_kind_static.fit(shape, sizing.n + spare, sizing.p))
		return NULL;
	sizing.m = bloom_shape_bits(*shape);
	state.sizing = sizing;
	table = bloom_table_like(alloc, &state, "the filter", NULL);
	return IS_ERR(table) ? NULL : table;
}

static void count_load(struct bloom_layer *layer)
{
	u64 block;

	for (block = 0; block < layer->shape.blocks; block += SZ_4K) {
		u32 count = min_t(u64, layer->shape.blocks - block, SZ_4K);

		bloom_layer_add_load(layer, bloom_kind_static.count(bloom_layer_block(layer, block),
								    count));
	}
}

/* A list that does not fit gets twice the spare room each time, so in the end it does. */
struct bloom_table *kb_solve(const struct kb_sorter *hashes, const char *directory,
			     struct bloom_sizing sizing, struct bloom_allocator *alloc)
{
	struct census census = { { count_range, KB_RANGES }, hashes };
	int result = do_tasks(&census.tasks, COUNTING);
	u64 spare = 0;

	sizing.n = census.items;
	while (result >= 0) {
		struct bloom_table *table = new_table(sizing, spare, alloc);

		if (!table)
			return ERR_PTR(-ENOMEM);
		result = solve_layer(table->layers, hashes, directory);
		if (!result) {
			count_load(table->layers);
			return table;
		}
		bloom_table_put(table);
		spare = 2 * spare + BLOOM_BAND_STARTS + sizing.n / 4096;
	}
	return ERR_PTR(result);
}
