// SPDX-License-Identifier: GPL-2.0
/*
 * Everything at once, from workers that get killed, for $STORM seconds from $SEED.
 *
 * A filter's era is odd while something may be wiping it. Within one even
 * era the model is exact: an item that was added must be found, and can be
 * won once.
 */
#include <stdatomic.h>

#include "harness.h"
#include "include/kbloom.h"

#define WORKERS	6
#define ITEMS	(1 << 15)
#define SOME	256
#define OVERTIME	60	/* seconds, for each action to succeed once */

static const struct {
	const char *name, *words;
	uint32_t memory;	/* in milliseconds */
	bool deletes;
} kinds[] = {
	{ "fixed", "n=40k p=1e-9 grow=0 seed=1", -1 },
	{ "growing", "n=100 p=1e-9", -1 },
	{ "keyed", "n=1000 p=1e-9 hash=siphash", -1 },
	{ "window", "n=40k p=1e-9 window=1s", 990 },
	{ "prints", "n=100 kind=fingerprint", -1, true },
	{ "prints-window", "n=40k kind=fingerprint window=1s", 990, true },
};

enum { ADD, ASK, CLAIM, ABSENT, MAPPED, DELETE, STATS, MAILBOX, CREATE, MERGE, SEAL, CLEAR, LOAD,
	REMOVE, UNLOAD, KILL, VERIFY, COUNTS };
static const struct {
	const char *name;
	int weight;
} actions[] = {
	{ "add", 200 }, { "ask", 150 }, { "claim", 200 }, { "absent", 50 }, { "mapped", 100 },
	{ "delete", 100 }, { "stats", 50 }, { "mailbox", 30 }, { "create", 65 }, { "merge", 15 },
	{ "seal", 15 }, { "clear", 8 }, { "load", 8 }, { "remove", 8 }, { "unload", 1 }, { "kill" },
	{ "verified" },
};

#define WEIGHTS	1000

static struct model {
	struct filter {
		_Atomic pid_t wiper;
		_Atomic uint32_t era;
		/* The era, and the time in the low half, of the last add and the last win. */
		_Atomic uint64_t added[ITEMS], won[ITEMS];
	} filters[ARRAY_SIZE(kinds)];
	_Atomic pid_t unloader;
	_Atomic long counts[COUNTS];
	double end;
} *model;

static uint64_t stamp_now(const struct filter *filter)
{
	return (uint64_t)filter->era << 32 | (uint32_t)(seconds() * 1000);
}

/* Whether what began at @then was in force for all that ended at @now. */
static bool in_force(uint64_t then, uint64_t now, int kind)
{
	return then >> 32 == now >> 32 && !(then >> 32 & 1) &&
	       (uint32_t)(now - then) <= kinds[kind].memory;
}

/* As try_items() asks, but by a mapping. Returns 0 if the filter cannot be opened. */
static long ask_mapped(int kind, uint64_t first, long count, uint8_t *bits)
{
	struct kbloom *reader = kbloom_open(kinds[kind].name);
	char item[32];
	long i;

	if (!reader)
		return 0;
	memset(bits, 0, SOME / 8);
	for (i = 0; i < count; i++) {
		int answer = kbloom_ask(reader, item, sprintf(item, "item%lu", first + i));

		AT_MOST(0, answer);
		bits[i / 8] |= answer << i % 8;
	}
	kbloom_close(reader);
	return count;
}

/* Items of this worker's own come and go, among those that the others check. */
static bool add_and_delete(int fd, int kind)
{
	static uint32_t used;
	uint64_t first = (uint64_t)getpid() << 32 | (used += SOME);
	uint64_t start = stamp_now(&model->filters[kind]), added, left;

	if (try_items(fd, '+', NULL, first, SOME, NULL) < SOME)
		return false;
	added = items(fd, '?', NULL, first, SOME);
	if (try_items(fd, '-', NULL, first, SOME, NULL) < SOME)
		return false;
	left = items(fd, '?', NULL, first, SOME);
	CHECK((added == SOME && !left) || !in_force(start, stamp_now(&model->filters[kind]), kind));
	return true;
}

static bool use(int fd, int kind, int action)
{
	struct filter *filter = &model->filters[kind];
	uint64_t first = random() % (ITEMS - SOME), start = stamp_now(filter), end, known[SOME];
	uint8_t bits[SOME / 8];
	long i, done, count = 1 + random() % SOME;

	for (i = 0; i < SOME; i++)
		known[i] = filter->added[first + i];
	if (action == MAPPED)
		done = ask_mapped(kind, first, count, bits);
	else
		done = try_items(fd, "+?@?"[action], "item%lu", first + (action == ABSENT) * ITEMS,
				 count, bits);
	end = stamp_now(filter);
	CHECK(done > 0 || errno == EROFS || (action == MAPPED && errno == ENOENT));
	for (i = 0; i < done; i++) {
		bool hit = action != ADD && (bits[i / 8] >> i % 8 & 1);

		if (action == ABSENT) {
			CHECK(!hit);
			continue;
		}
		if (action != ADD && in_force(known[i], end, kind)) {
			CHECK(hit);
			model->counts[VERIFY]++;
		}
		if (action == CLAIM && !hit && in_force(start, end, kind)) {
			uint64_t rival = atomic_exchange(&filter->won[first + i], start);

			CHECK(!in_force(rival, stamp_now(filter), kind) ||
			      !in_force(start, stamp_now(filter), kind));
		}
		if (action == ADD || (action == CLAIM && !hit))
			filter->added[first + i] = start;
	}
	return done > 0;
}

static bool begin_wipe(struct filter *filter)
{
	if (!atomic_compare_exchange_strong(&filter->wiper, &(pid_t){ 0 }, getpid()))
		return false;
	filter->era++;
	return true;
}

static void end_wipes(pid_t pid)
{
	struct filter *filter;

	for (filter = model->filters; filter < model->filters + ARRAY_SIZE(kinds); filter++) {
		if (filter->wiper == pid) {
			filter->era += filter->era & 1;
			filter->wiper = 0;
		}
	}
	atomic_compare_exchange_strong(&model->unloader, &pid, 0);
}

/* Meanwhile the others only open, close and read sysfs, or the module would never be free. */
static bool unload(void)
{
	size_t i;

	if (!atomic_compare_exchange_strong(&model->unloader, &(pid_t){ 0 }, getpid()))
		return false;
	for (i = 0; i < ARRAY_SIZE(kinds); i++)
		while (!begin_wipe(&model->filters[i]))
			usleep(1000);
	for (i = 0; i < 1000 && rmmod(); i++)
		usleep(1000);
	return i < 1000;
}

static bool resend(int fd, unsigned long command)
{
	struct blob blob = save(fd);
	int result = send_blob(fd, command, "", blob);

	CHECK(!result || (command == BLOOM_IOC_MERGE && (errno == EINVAL || errno == EROFS)));
	free(blob.data);
	return !result;
}

static bool ask_then_cat(const char *node)
{
	int fd;

	if (try_write_file(node, "?never\n?ever"))
		return false;
	fd = open(node, O_RDONLY);
	CHECK(!strchr(get(fd), '1'));
	return !close(fd);
}

static bool act(int action, int kind, int *fd)
{
	struct filter *filter = &model->filters[kind];
	bool managing = action == CREATE || action == REMOVE;
	/* A merge brings back what was deleted since its snapshot. */
	bool wiping = action >= CLEAR || (action == MERGE && kinds[kind].deletes);
	char path[64];

	sprintf(path, "/sys/class/misc/bloom-%s/fpr", kinds[kind].name);
	if (action == STATS)
		return statistic("items") >= 0 && read_number(path) >= 0;
	if (action == UNLOAD)
		return unload();
	sprintf(path, "/dev/bloom-%s", kinds[kind].name);
	if (action == MAILBOX)
		return ask_then_cat(path);
	*fd = open(managing ? "/dev/bloom" : path, O_RDWR);
	if (*fd < 0 && managing && !model->unloader)
		try_insmod("n=1000");
	if (*fd < 0 || model->unloader || (wiping && !begin_wipe(filter)))
		return false;

	switch (action) {
	case CREATE:
		return !control(*fd, BLOOM_IOC_CREATE, kinds[kind].name, kinds[kind].words);
	case REMOVE:
		return !control(*fd, BLOOM_IOC_REMOVE, kinds[kind].name, "");
	case SEAL:
		return !control(*fd, random() % 4 ? BLOOM_IOC_UNSEAL : BLOOM_IOC_SEAL, "", "");
	case CLEAR:
		return !control(*fd, BLOOM_IOC_CLEAR, "", "");
	case DELETE:
		return kinds[kind].deletes && add_and_delete(*fd, kind);
	case MERGE:
	case LOAD:
		return resend(*fd, action == LOAD ? BLOOM_IOC_LOAD : BLOOM_IOC_MERGE);
	default:
		return use(*fd, kind, action);
	}
}

/* Once the time is up, half of the picks go to what has yet to succeed. */
static int pick_action(void)
{
	int action, pick = random() % WEIGHTS;

	if (seconds() > model->end && random() % 2)
		for (action = 0; action <= UNLOAD; action++)
			if (!model->counts[action])
				return action;
	for (action = 0; pick >= actions[action].weight; action++)
		pick -= actions[action].weight;
	return action;
}

static void work(long seed)
{
	for (srandom(seed);;) {
		int fd = -1, action = pick_action(), kind = random() % ARRAY_SIZE(kinds);

		CONTEXT("seed %ld, %s on %s", seed, actions[action].name, kinds[kind].name);
		model->counts[action] += act(action, kind, &fd);
		close(fd);
		end_wipes(getpid());
		if (model->unloader)
			usleep(5000);
	}
}

static void stop(pid_t worker)
{
	int status;

	kill(worker, SIGKILL);
	waitpid(worker, &status, 0);
	EQUAL(status, SIGKILL);
	end_wipes(worker);
	model->counts[KILL]++;
}

static bool all_were_done(void)
{
	int i;

	for (i = 0; i < COUNTS; i++)
		if (!model->counts[i])
			return false;
	return true;
}

TEST(keeps_the_promises)
{
	long seed = atol(getenv("SEED") ?: "1");
	pid_t workers[WORKERS] = { };
	int i;

	model = shared(sizeof(*model));
	model->end = seconds() + atof(getenv("STORM") ?: "3");
	for (i = 0; i < (int)ARRAY_SIZE(kinds); i++)
		model->filters[i].era = 2;
	srandom(seed);
	while (seconds() < model->end + (all_were_done() ? 0 : OVERTIME)) {
		for (i = 0; i < WORKERS; i++, seed++)
			workers[i] = workers[i] ?: IN_CHILD(work(seed));
		usleep(random() % 200000);
		i = random() % WORKERS;
		/* On a slow machine, no unload would outlast the kills. */
		if (workers[i] == model->unloader && !model->counts[UNLOAD])
			continue;
		stop(workers[i]);
		workers[i] = 0;
	}
	for (i = 0; i < WORKERS; i++)
		if (workers[i])
			stop(workers[i]);
	for (i = 0; i < COUNTS; i++)
		printf("%s %ld%s", actions[i].name, model->counts[i], i < COUNTS - 1 ? ", " : "\n");
	CHECK(all_were_done());
}
