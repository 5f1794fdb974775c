/* SPDX-License-Identifier: GPL-2.0 */
/* Getting a file that is changed in place onto its disk, also after that has failed. */
#ifndef KB_DISK_H
#define KB_DISK_H

/* Sync the file @fd, which is at @path. Fails with a bare errno. */
int kb_sync(int fd, const char *path);

#endif /* KB_DISK_H */
