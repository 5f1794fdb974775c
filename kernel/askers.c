// SPDX-License-Identifier: GPL-2.0
/*
 * The unread answers of a read-write file, and who may read which.
 *
 * They wait in runs, each for the thread that asked. A process that has asked
 * reads its own. With none of those left, it reads what its dead descendants
 * left, as a shell does after "cat questions >&3". A process that has never
 * asked, like "head <&3", reads in order for its nearest relatives.
 */
#include <linux/slab.h>

#include "askers.h"

#define MAX_RUNS	16384
#define MAX_RING_BYTES	SZ_32M

struct bloom_asker {
	struct list_head link;
	unsigned int users;		/* its runs and its sinks */
	bool reads;			/* it has been seen to read for itself */
	struct bloom_lineage lineage;
};

/* Answers that one thread got, with nobody else's in between. */
struct run {
	struct list_head link;
	struct bloom_asker *asker;
	struct bloom_caller caller;
	struct bloom_answers answers;
	int err;			/* follows them */
};

/* What a reader is to get next. One read takes only runs of one rank. */
struct choice {
	struct run *run;
	enum { UNRANKED, OWN, ANOTHERS } rank;
	unsigned int distance;
	int err;
};

void bloom_askers_init(struct bloom_askers *askers)
{
	*askers = (struct bloom_askers){ };
	INIT_LIST_HEAD(&askers->processes);
	INIT_LIST_HEAD(&askers->runs);
}

static struct pid *process_of(const struct bloom_asker *asker)
{
	return asker->lineage.processes[0];
}

static struct bloom_asker *find_asker(struct bloom_askers *askers, const struct pid *process)
{
	struct bloom_asker *asker;

	list_for_each_entry(asker, &askers->processes, link)
		if (process_of(asker) == process)
			return asker;
	return NULL;
}

static void free_asker(struct bloom_asker *asker)
{
	list_del(&asker->link);
	bloom_lineage_destroy(&asker->lineage);
	kfree(asker);
}

/* Note that the current process has asked, and forget those that are done. */
static struct bloom_asker *add_asker(struct bloom_askers *askers)
{
	struct bloom_asker *asker, *next;

	list_for_each_entry_safe(asker, next, &askers->processes, link)
		if (!asker->users && bloom_process_exited(process_of(asker)))
			free_asker(asker);
	asker = kzalloc(sizeof(*asker), GFP_KERNEL_ACCOUNT);
	if (asker) {
		bloom_lineage_init(&asker->lineage);
		list_add(&asker->link, &askers->processes);
	}
	return asker;
}

static bool is_empty(const struct run *run)
{
	return !bloom_answers_unread(&run->answers) && !run->err;
}

static void free_run(struct bloom_askers *askers, struct run *run)
{
	list_del(&run->link);
	askers->run_count--;
	askers->ring_bytes -= run->answers.size;
	askers->unread -= bloom_answers_unread(&run->answers);
	run->asker->users--;
	bloom_caller_keep(&run->caller, (struct bloom_caller){ });
	bloom_answers_destroy(&run->answers);
	kfree(run);
}

void bloom_askers_destroy(struct bloom_askers *askers)
{
	while (!list_empty(&askers->runs))
		free_run(askers, list_first_entry(&askers->runs, struct run, link));
	while (!list_empty(&askers->processes))
		free_asker(list_first_entry(&askers->processes, struct bloom_asker, link));
}

static struct run *last_run(struct bloom_askers *askers)
{
	return list_empty(&askers->runs) ? NULL : list_last_entry(&askers->runs, struct run, link);
}

static bool may_extend(const struct run *run, const struct bloom_asking *asking)
{
	return run && bloom_caller_is(run->caller, *asking->writer) && !run->err;
}

/* Make the last run one that @asking may extend. */
static struct run *begin_run(struct bloom_asking *asking, gfp_t gfp)
{
	struct bloom_askers *askers = asking->askers;
	struct run *run = last_run(askers);

	if (run && is_empty(run)) {
		run->asker->users--;
	} else {
		run = kzalloc(sizeof(*run), gfp);
		if (!run)
			return NULL;
		bloom_answers_init(&run->answers, BLOOM_MAX_UNREAD);
		list_add_tail(&run->link, &askers->runs);
		askers->run_count++;
	}
	run->asker = asking->asker;
	run->asker->users++;
	bloom_caller_keep(&run->caller, *asking->writer);
	return run;
}

static int enrol(struct bloom_asking *asking)
{
	struct bloom_askers *askers = asking->askers;

	asking->asker = find_asker(askers, asking->writer->process) ?: add_asker(askers);
	if (!asking->asker)
		return -ENOMEM;
	asking->asker->users++;
	return 0;
}

static int asking_reserve(struct bloom_sink *sink, u32 count)
{
	struct bloom_asking *asking = container_of(sink, struct bloom_asking, sink);
	struct bloom_askers *askers = asking->askers;
	struct run *run = last_run(askers);
	int room;

	if (unlikely(!asking->asker) && enrol(asking))
		return -ENOMEM;
	if (unlikely(!may_extend(run, asking))) {
		if (askers->run_count >= MAX_RUNS || askers->ring_bytes > MAX_RING_BYTES)
			return -ENOBUFS;
		run = begin_run(asking, GFP_KERNEL_ACCOUNT);
		if (!run)
			return -ENOMEM;
	}
	askers->ring_bytes -= run->answers.size;
	room = bloom_answers_reserve(&run->answers, min(count, BLOOM_MAX_UNREAD - askers->unread));
	askers->ring_bytes += run->answers.size;
	return room;
}

static void asking_put(struct bloom_sink *sink, const u8 *answers, u32 count)
{
	struct bloom_askers *askers = container_of(sink, struct bloom_asking, sink)->askers;
	struct run *run = list_last_entry(&askers->runs, struct run, link);

	bloom_answers_put(&run->answers, answers, count);
	askers->unread += count;
}

void bloom_asking_init(struct bloom_asking *asking, struct bloom_askers *askers,
		       const struct bloom_caller *writer)
{
	*asking = (struct bloom_asking){
		.sink = { .reserve = asking_reserve, .put = asking_put },
		.askers = askers,
		.writer = writer,
	};
}

/* Have the writer's reader get @err, in the place of an answer that it was promised. */
void bloom_asking_fail(struct bloom_asking *asking, int err)
{
	if (asking->asker)
		begin_run(asking, GFP_KERNEL_ACCOUNT | __GFP_NOFAIL)->err = err;
}

/* Before the writer becomes another process, or is freed. */
void bloom_asking_end(struct bloom_asking *asking)
{
	if (asking->asker)
		asking->asker->users--;
	asking->asker = NULL;
}

/* Whether @reader, whose process has asked, gets @run when it has none of its own. */
static bool falls_to(const struct run *run, struct bloom_caller reader)
{
	return run->caller.process == reader.process ||
	       (bloom_lineage_has(&run->asker->lineage, reader.process) &&
		bloom_process_exited(run->caller.process));
}

static bool is_living_siblings(const struct run *run, struct bloom_caller reader)
{
	return run->caller.process == reader.process && !bloom_thread_exited(run->caller.thread);
}

/* Whether @reader might mean the older @run, although it has answers of its own. */
static bool is_rival(const struct run *run, struct bloom_caller reader, enum bloom_threads threads)
{
	return run->caller.process == reader.process ? threads != BLOOM_THREADS_APART :
						       falls_to(run, reader);
}

static struct choice choose_for_asker(struct bloom_askers *askers, struct bloom_caller reader,
				      enum bloom_threads threads)
{
	struct run *run, *fallback = NULL, *rival = NULL;

	list_for_each_entry(run, &askers->runs, link) {
		if (is_empty(run))
			break;
		if (!bloom_caller_acts_for(run->caller, reader, threads)) {
			fallback = fallback ?: falls_to(run, reader) ? run : NULL;
			rival = rival ?: is_rival(run, reader, threads) ? run : NULL;
		} else if (rival) {
			return (struct choice){
				.run = run,
				.err = is_living_siblings(rival, reader) ? -EBUSY : -ENOTUNIQ,
			};
		} else {
			return (struct choice){ run, OWN };
		}
	}
	return (struct choice){ fallback, ANOTHERS };
}

/* A living asker that reads for itself shares its answers only with its descendants. */
static bool is_reserved(const struct bloom_asker *asker)
{
	return asker->reads && !bloom_process_exited(process_of(asker)) &&
	       bloom_ancestor_distance(process_of(asker)) == BLOOM_UNRELATED;
}

/* The oldest of the nearest relatives' runs. None is nearer than @least. */
static struct choice choose_for_reader(struct bloom_askers *askers, unsigned int least)
{
	struct choice best = { .rank = ANOTHERS };
	struct run *run;

	list_for_each_entry(run, &askers->runs, link) {
		unsigned int distance = bloom_lineage_distance(&run->asker->lineage);

		if (is_empty(run) || (best.run && distance >= best.distance) ||
		    is_reserved(run->asker))
			continue;
		best.run = run;
		best.distance = distance;
		if (distance <= least)
			break;
	}
	return best;
}

static struct choice choose(struct bloom_askers *askers, enum bloom_threads threads,
			    unsigned int least)
{
	struct run *first = list_first_entry_or_null(&askers->runs, struct run, link);
	struct bloom_caller reader = bloom_caller();

	if (!first || is_empty(first))
		return (struct choice){ };
	if (likely(bloom_caller_is(first->caller, reader)))
		return (struct choice){ first, OWN };
	return find_asker(askers, reader.process) ? choose_for_asker(askers, reader, threads) :
						    choose_for_reader(askers, least);
}

/* Whether the current task has anything to read, be it an error. */
bool bloom_askers_readable(struct bloom_askers *askers, enum bloom_threads threads)
{
	return choose(askers, threads, BLOOM_UNRELATED).run;
}

/* Discard what dead askers left before @own, so that the next read is not in doubt. */
static void discard_rivals(struct bloom_askers *askers, struct run *own, enum bloom_threads threads)
{
	struct bloom_caller reader = bloom_caller();
	struct run *run, *next;

	list_for_each_entry_safe(run, next, &askers->runs, link) {
		if (run == own)
			break;
		if (is_rival(run, reader, threads) && !is_living_siblings(run, reader))
			free_run(askers, run);
	}
}

/* Returns the bytes copied, or an error. The run's own is held back unless this comes @first. */
static ssize_t read_run(struct bloom_askers *askers, struct run *run, struct iov_iter *to,
			bool first)
{
	ssize_t done;

	askers->unread -= bloom_answers_unread(&run->answers);
	done = bloom_answers_get_text(&run->answers, to);
	askers->unread += bloom_answers_unread(&run->answers);
	if (!done && first) {
		done = run->err;
		run->err = 0;
	}
	if (is_empty(run) && !list_is_last(&run->link, &askers->runs))
		free_run(askers, run);
	return done;
}

/*
 * Give the current task its answers, as text. Returns the bytes copied, 0 if
 * there are none, -EBUSY if that depends on how its threads work, or an error.
 */
ssize_t bloom_askers_read(struct bloom_askers *askers, enum bloom_threads *threads,
			  struct iov_iter *to)
{
	struct choice first = choose(askers, *threads, 0), next = first;
	ssize_t some, done = 0;

	if (first.err == -ENOTUNIQ)
		discard_rivals(askers, first.run, *threads);
	if (first.err || !first.run)
		return first.err;
	if (first.rank == OWN)
		first.run->asker->reads = true;
	else if (*threads == BLOOM_THREADS_UNKNOWN && is_living_siblings(first.run, bloom_caller()))
		*threads = BLOOM_THREADS_TOGETHER;

	do {
		some = read_run(askers, next.run, to, !done);
		if (some <= 0)
			return done ?: some;
		done += some;
		if (!askers->unread || !iov_iter_count(to))
			break;
		cond_resched();
		next = choose(askers, *threads, first.distance);
	} while (next.run && next.rank == first.rank && next.distance == first.distance);
	return done;
}
