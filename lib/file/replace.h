/* SPDX-License-Identifier: GPL-2.0 */
/* A file's lock, and putting a new file in its place in one step. */
#ifndef KB_REPLACE_H
#define KB_REPLACE_H

/**
 * struct kb_dest - where a file is, or is to be
 * @name: what the user calls it
 * @path: the same, with no symbolic link at its end
 * @fd: the file, whose lock this holds; or -1 if there is none yet
 */
struct kb_dest {
	const char *name;
	char *path;
	int fd;
};

/**
 * struct kb_tmpfile - a new file that is not in its place yet
 * @dest: that place
 * @directory: which is in this
 * @fd: the new file, locked
 * @named: it is in the directory already,
 * @name: by this name
 * @placed: it has been put in its place
 */
struct kb_tmpfile {
	const struct kb_dest *dest;
	int directory;
	int fd;
	bool named;
	char name[40];
	bool placed;
};

int kb_dest_lock(struct kb_dest *dest, const char *path, const char *name, bool to_change,
		  bool wait);
void kb_dest_leave(struct kb_dest *dest);
int kb_tmpfile_begin(struct kb_tmpfile *tmp, const struct kb_dest *dest);
int kb_tmpfile_finish(struct kb_tmpfile *tmp);
int kb_tmpfile_publish(struct kb_tmpfile *tmp);
void kb_tmpfile_end(struct kb_tmpfile *tmp);

#endif /* KB_REPLACE_H */
