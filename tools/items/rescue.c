// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <unistd.h>

#include "rescue.h"

bool rescue_take_back(const struct target *target, struct selection *const *selections, int count)
{
	for (int i = 0; i < count; i++) {
		const struct selection *selection = selections[i];
		size_t first = selection->places[selection->written].items, done;

		if (kbloom_run_items(target->filter, KBLOOM_DELETE, selection->items + first,
				     selection_unwritten(selection).items, NULL, &done))
			return false;
	}
	return true;
}

static bool write_unwritten(FILE *file, struct selection *const *selections, int count)
{
	for (int i = 0; i < count; i++) {
		const struct selection *selection = selections[i];

		fwrite(selection->text + selection->places[selection->written].bytes, 1,
		       selection_unwritten(selection).bytes, file);
	}
	return !fflush(file) && !ferror(file);
}

char *rescue_keep(struct selection *const *selections, int count)
{
	const char *directory = getenv("TMPDIR");
	char *path = text_of("%s/bloomctl-unwritten-XXXXXX",
			     directory && *directory ? directory : "/tmp");
	int fd = mkstemp(path);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "w");
	bool kept = file && write_unwritten(file, selections, count) && !fsync(fd);

	if (file)
		fclose(file);
	if (kept)
		return path;
	if (fd >= 0)
		unlink(path);
	free(path);
	progress_end();
	write_unwritten(stderr, selections, count);
	return NULL;
}
