// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <unistd.h>

#include "rescue.h"

/* Returns false if the filter refuses. */
static bool take_back(struct worker *worker)
{
	const struct selection *selection = &worker->selection;
	size_t count = selection_unwritten(selection).items, done;

	if (!count)
		return true;
	chunk_gather_new(&worker->chunk);
	return !kbloom_run_items(worker->job->target.filter, KBLOOM_DELETE,
				 worker->chunk.items + selection->places[selection->written].items,
				 count, NULL, &done);
}

static bool write_unwritten(FILE *file, struct worker *const *workers)
{
	for (int i = 0; i < WORKERS; i++) {
		const struct selection *selection = &workers[i]->selection;
		size_t size = selection_unwritten(selection).bytes;

		if (size)
			fwrite(selection->text + selection->places[selection->written].bytes, 1,
			       size, file);
	}
	return !fflush(file) && !ferror(file);
}

/* Returns the private file's path as a new string, or NULL if the lines went to standard error. */
static char *keep(struct worker *const *workers)
{
	const char *directory = getenv("TMPDIR");
	char *path = text_of("%s/bloomctl-unwritten-XXXXXX",
			     directory && *directory ? directory : "/tmp");
	int fd = mkstemp(path);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "w");
	bool kept = file && write_unwritten(file, workers) && !fsync(fd);

	if (file)
		fclose(file);
	if (kept)
		return path;
	if (fd >= 0)
		unlink(path);
	free(path);
	progress_end();
	write_unwritten(stderr, workers);
	return NULL;
}

char *rescue_unwritten(struct worker workers[WORKERS], bool can_delete)
{
	const struct job *job = workers->job;
	bool swapped = workers[0].number > workers[1].number;
	struct worker *in_order[WORKERS] = { &workers[swapped], &workers[!swapped] };
	size_t count = selection_unwritten(&in_order[0]->selection).items +
		       selection_unwritten(&in_order[1]->selection).items;
	char *lines, *path, *text;

	if (job->selects != SELECT_NEW || !job->output.error || !count)
		return NULL;
	lines = text_of("%zu new %s%s not written", count, job->syntax.unit,
			count == 1 ? " was" : "s were");
	if (job->defers_claims ||
	    (can_delete && take_back(in_order[0]) && take_back(in_order[1]))) {
		text = text_of("%s, and so not claimed", lines);
	} else {
		path = keep(in_order);
		text = text_of("%s, though claimed: see %s", lines, path ?: "above");
		free(path);
	}
	free(lines);
	return text;
}
