// SPDX-License-Identifier: GPL-2.0
/* The commands that take items: add, check, claim and delete. */
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "commands.h"
#include "items/job.h"
#include "stop.h"

#define MAX_CLAIM_P		1e-4

/* Arguments are items, whatever they look like, but a person may have meant something else. */
static void hint_at_slips(const struct options *options)
{
	struct stat status;

	if (options->inputs || !options->argc)
		return;
	if (!options->file && !*options->filter && *options->argv[0] && isatty(STDERR_FILENO) &&
	    filter_exists(options->argv[0])) {
		say("'%s' is taken as an item; to use the filter of that name, give -f %s",
		    options->argv[0], options->argv[0]);
		return;
	}
	for (int i = 0; i < options->argc; i++) {
		if (!stat(options->argv[i], &status) && S_ISREG(status.st_mode)) {
			say("'%s' is taken as an item; to read the file of that name, give -i",
			    options->argv[i]);
			return;
		}
	}
}

static bool is_sizing_word(const char *argument)
{
	static const char *const words[] = {
		"n=", "p=", "kind=", "grow=", "window=", "m=", "k=", "hash=", "seed=", "fold=",
	};

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (!strncmp(argument, words[i], strlen(words[i])))
			return true;
	return false;
}

/* Taken as an item, a sizing word would make the wrong filter and leave standard input unread. */
static void refuse_sizing_words(const struct options *options)
{
	for (int i = 0; i < options->before_dashes; i++) {
		const char *argument = options->argv[i];

		if (!is_sizing_word(argument) || (options->inputs && !access(argument, F_OK)))
			continue;
		die("--create takes its sizing words after '=', as in --create='n=1M %s'.\n"
		    "If '%s' is an item, put it after '--'.", argument, argument);
	}
}

static void check_loss(const struct target *target, const struct kbloom_stats *stats)
{
	if (stats->p_stated && stats->p > MAX_CLAIM_P)
		die("%s has p=%g, so claim would drop up to 1 new line in %.0f.\n"
		    "Make a fit filter with 'bloomctl create %s n=1M p=1e-9' and pick it with %s,\n"
		    "or give --allow-loss.", target->name, stats->p, 1 / stats->p,
		    target->is_file ? "-F FILE" : "NAME", target->is_file ? "-F FILE" : "-f NAME");
}

/* A dry run meets no refusal. Past its room, a filter may drop more new lines than p allows. */
static void check_room(const struct target *target, const struct kbloom_stats *stats)
{
	if (!stats->room && !stats->window && !stats->sealed && !stats->is_static)
		die("%s is full, so claim would refuse new lines: make a filter with a larger n",
		    target->name);
}

static enum selects selects_of(const struct options *options, int op)
{
	if (options->answers && (options->invert || options->count || options->quiet))
		die("--answers does not go with -v, -c or -q");
	if (op == KBLOOM_ADD || op == KBLOOM_DELETE || options->quiet || options->count)
		return SELECT_NOTHING;
	if (op == KBLOOM_CLAIM && options->invert)
		return SELECT_PRESENT;
	if (op == KBLOOM_CLAIM)
		return options->dry_run ? SELECT_ABSENT_OR_KEYLESS : SELECT_NEW;
	if (options->answers)
		return SELECT_ANSWERS;
	return options->invert ? SELECT_ABSENT : SELECT_PRESENT;
}

static bool changes_filter(const struct job *job)
{
	return job->op != KBLOOM_ASK && !job->is_dry_run;
}

/* Have the keys folded as the filter asks. The first items of a file decide that. */
static void agree_on_fold(struct job *job, struct kbloom_stats *stats)
{
	struct syntax *syntax = &job->syntax;
	bool adds = changes_filter(job) && job->op != KBLOOM_DELETE;

	/* Even an offer converts a file of an older version, which a sealed one must not be. */
	if (adds && syntax->fold && !fold_in(stats) && !stats->sealed) {
		target_offer_fold(&job->target, syntax->fold);
		*stats = target_stats(&job->target);
	}
	syntax->filter_fold = fold_in(stats);
	if (!syntax->fold)
		syntax->fold = syntax->filter_fold;
	if (syntax->filter_fold && syntax->fold != syntax->filter_fold)
		die("%s has fold=%s, which %s contradicts; leave that option out", job->target.name,
		    stats->fold, syntax->fold == KBLOOM_FOLD_LOWER ? "--lower" : "--fold");
}

/* Returns the exit status. The filter is committed before any note, as a note's write may block. */
static int finish(struct job *job)
{
	bool trouble = !target_commit(&job->target);

	if (changes_filter(job))
		stop_release_signals();
	filter_notes_end(&job->filter_notes);
	if (!job->target.is_list)
		kbloom_abandon(job->target.filter);
	if (input_notes_end(&job->input_notes, &job->syntax,
			    selects_keyless(job->selects) ? "passed on" : "left out"))
		trouble = true;
	if (job->won_by_others)
		say("our turn lapsed, and another caller won %" PRIu64 " of the %ss that were printed",
		    job->won_by_others, job->syntax.unit);
	if (job->failure)
		say("%s", job->failure);
	if (trouble || job->failure || job->won_by_others)
		return EXIT_TROUBLE;
	/* All is saved, so the signal may now do what it was sent for. */
	if (stop_signal())
		raise(stop_signal());
	if (job->op == KBLOOM_ADD || job->op == KBLOOM_DELETE)
		return EXIT_SUCCESS;
	return job->selected ? EXIT_FOUND : EXIT_NONE;
}

static struct job job_for(const struct options *options, int op)
{
	return (struct job){
		.syntax = syntax_of(options),
		.op = op,
		.selects = selects_of(options, op),
		.counts_absent = op == KBLOOM_CLAIM ? !options->invert : options->invert,
		.stops_at_first = op == KBLOOM_ASK && options->quiet,
		.is_dry_run = options->dry_run,
	};
}

/* The job has its target, of which these are the @stats. */
static int run_job(struct job *job, const struct options *options, struct kbloom_stats stats)
{
	struct worker workers[WORKERS];
	int status;

	agree_on_fold(job, &stats);
	job->shows_progress = !job->syntax.arguments && (options->argc || !isatty(STDIN_FILENO)) &&
			      (job->selects == SELECT_NOTHING || !isatty(STDOUT_FILENO));
	stop_init();
	job_init(job, options, &stats);
	for (int i = 0; i < WORKERS; i++)
		worker_init(&workers[i], job);
	if (changes_filter(job))
		stop_catch_signals();
	pipeline_run(workers);
	status = finish(job);
	if (options->count && !options->quiet && !job->failure)
		printf("%" PRIu64 "\n", job->selected);
	for (int i = 0; i < WORKERS; i++)
		worker_free(&workers[i]);
	job_free(job);
	return status;
}

static int run_items(const struct options *options, int op)
{
	struct job job = job_for(options, op);
	struct kbloom_stats stats;

	if (options->create && options->file)
		refuse_sizing_words(options);
	hint_at_slips(options);
	job.target = target_open(options, changes_filter(&job) ? TARGET_SHARE : TARGET_READ);
	stats = target_stats(&job.target);
	if (changes_filter(&job) && stats.is_static)
		die("%s is static, and takes no change: build it again, with 'bloomctl build'",
		    job.target.name);
	if (op == KBLOOM_CLAIM && !options->allow_loss)
		check_loss(&job.target, &stats);
	if (job.is_dry_run)
		check_room(&job.target, &stats);
	/* Joining converts a file of an older version, which a refused delete must leave alone. */
	if (changes_filter(&job) && (op != KBLOOM_DELETE || stats.can_delete))
		target_join(&job.target);
	return run_job(&job, options, stats);
}

int gather_items(const struct options *options, struct target list)
{
	struct job job = job_for(options, KBLOOM_ADD);

	job.target = list;
	return run_job(&job, options, target_stats(&list));
}

int run_add(const struct options *options)
{
	return run_items(options, KBLOOM_ADD);
}

int run_check(const struct options *options)
{
	return run_items(options, KBLOOM_ASK);
}

int run_claim(const struct options *options)
{
	return run_items(options, KBLOOM_CLAIM);
}

int run_delete(const struct options *options)
{
	return run_items(options, KBLOOM_DELETE);
}
