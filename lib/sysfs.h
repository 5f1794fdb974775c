/* SPDX-License-Identifier: GPL-2.0 */
/* What sysfs tells anybody about the live filters. */
#ifndef KB_SYSFS_H
#define KB_SYSFS_H

#include <kbloom.h>
#include <sys/types.h>

struct kb_text {
	char text[48];
};

struct kb_text kb_device_name(const char *name);
bool kb_sysfs_read(const char *name, const char *file, struct kb_text *value);
int kb_sysfs_identify(dev_t device, struct kb_text *name);
bool kb_has_sysfs(void);
int kb_module_too_old(void);
int kb_no_module(const char *preface);

#endif /* KB_SYSFS_H */
