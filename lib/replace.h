/* SPDX-License-Identifier: GPL-2.0 */
/* A file's lock, and putting a new file in its place in one step. */
#ifndef KB_REPLACE_H
#define KB_REPLACE_H

/**
 * struct kb_place - where a file is, or is to be
 * @name: what the user calls it
 * @path: the same, with no symbolic link at its end
 * @fd: the file, whose lock this holds; or -1 if there is none yet
 */
struct kb_place {
	const char *name;
	char *path;
	int fd;
};

/**
 * struct kb_draft - a new file that is not in its place yet
 * @place: that place
 * @directory: which is in this
 * @fd: the new file, locked
 * @named: it is in the directory already,
 * @name: by this name
 * @placed: it has been put in its place
 */
struct kb_draft {
	const struct kb_place *place;
	int directory;
	int fd;
	bool named;
	char name[40];
	bool placed;
};

int kb_place_lock(struct kb_place *place, const char *path, const char *name, bool to_change,
		  bool wait);
void kb_place_leave(struct kb_place *place);
int kb_draft_begin(struct kb_draft *draft, const struct kb_place *place);
int kb_draft_finish(struct kb_draft *draft);
int kb_draft_publish(struct kb_draft *draft);
void kb_draft_end(struct kb_draft *draft);

#endif /* KB_REPLACE_H */
