// SPDX-License-Identifier: GPL-2.0
/* Who may use a filter: its owner, group and mode, and whether BPF programs may. */
#include <ctype.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "access.h"
#include "report.h"

#define UNCHANGED	((id_t)-1)

/* Returns UNCHANGED for anything but a number up to @most. */
static id_t parse_number(const char *text, int base, id_t most)
{
	char *end;
	unsigned long long number = strtoull(text, &end, base);

	return isdigit((unsigned char)*text) && !*end && number <= most ? number : UNCHANGED;
}

static uid_t parse_owner(const char *where, const char *name)
{
	const struct passwd *user = getpwnam(name);
	uid_t uid = user ? user->pw_uid : parse_number(name, 10, UNCHANGED);

	if (uid == UNCHANGED)
		die("%sthere is no user %s; 'useradd' makes one", where, name);
	return uid;
}

static gid_t parse_group(const char *where, const char *name)
{
	const struct group *group = getgrnam(name);
	gid_t gid = group ? group->gr_gid : parse_number(name, 10, UNCHANGED);

	if (gid == UNCHANGED)
		die("%sthere is no group %s; 'groupadd' makes one", where, name);
	return gid;
}

static mode_t parse_mode(const char *where, const char *text)
{
	mode_t mode = parse_number(text, 8, 0777);

	if (mode == UNCHANGED)
		die("%s%s is not an octal mode such as 0660", where, text);
	return mode;
}

struct access access_parse(const char *where, const char *owner, const char *group,
			   const char *mode)
{
	struct access access = { UNCHANGED, UNCHANGED, UNCHANGED, -1 };

	if (owner)
		access.owner = parse_owner(where, owner);
	if (group)
		access.group = parse_group(where, group);
	if (mode)
		access.mode = parse_mode(where, mode);
	else if (group)
		access.mode = 0660;
	return access;
}

static void allow_bpf(const struct target *target, bool allowed)
{
	/* The module of an older release has no such setting, and needs none to refuse. */
	if (target_stats(target).bpf != allowed)
		target_check(target, kbloom_allow_bpf(target->filter, allowed),
			     "set what BPF programs may do to");
}

void access_apply(const struct access *access, const struct target *target)
{
	if (access->owner != UNCHANGED && !target->is_file)
		target_check(target, kbloom_set_owner(target->filter, access->owner),
			     "set the owner of");
	if ((access->owner != UNCHANGED || access->group != UNCHANGED) &&
	    chown(target->name, access->owner, access->group))
		die("%s is there, but its owner and group cannot be set: %m", target->name);
	if (access->mode != UNCHANGED && chmod(target->name, access->mode))
		die("%s is there, but its mode cannot be set: %m", target->name);
	if (access->bpf >= 0)
		allow_bpf(target, access->bpf);
}

void access_replace(const struct access *access, const struct target *target, const char *name)
{
	bool has_group = access->group != UNCHANGED;

	wait_for_udev();
	removexattr(target->name, "system.posix_acl_access");
	if (access->owner == UNCHANGED)
		target_check(target, kbloom_set_owner(target->filter, -1), "set the owner of");
	/* Reset only what @access leaves open, so that those whom it admits are never shut out. */
	if (chown(target->name, access->owner == UNCHANGED ? 0 : UNCHANGED,
		  has_group ? UNCHANGED : 0) ||
	    (access->mode == UNCHANGED && chmod(target->name, 0600)))
		die("cannot take back the access to %s: %m", target->name);
	if (!has_group)
		rerun_udev(name);
	/* A new default filter has what the module's own parameter says. */
	if (access->bpf < 0 && *name)
		allow_bpf(target, false);
	access_apply(access, target);
}
