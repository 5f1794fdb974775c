// SPDX-License-Identifier: GPL-2.0
/* create, remove, clear, seal and unseal. */
#include <fcntl.h>
#include <grp.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bloomctl.h"

/* As the module will: the same code judges the words there. */
void parse_sizing(char **words, int count, struct bloom_sizing *sizing)
{
	struct bloom_why why;

	*sizing = (struct bloom_sizing){ };
	for (; count--; words++)
		if (bloom_sizing_parse(sizing, strdupa(*words), &why))
			die("%s", why.text);
	if (bloom_sizing_resolve(sizing, &why))
		die("%s", why.text);
}

static void put_words(struct bloom_control_args *args, char **words, int count)
{
	struct bloom_sizing sizing;
	size_t used = 0;

	parse_sizing(words, count, &sizing);
	if (!bloom_sizing_has(&sizing, BLOOM_WORD_P) && !bloom_sizing_has(&sizing, BLOOM_WORD_M))
		die("give p, the false-positive rate that you can bear (as in n=1M p=1e-6), or m");
	for (; count--; words++) {
		used += snprintf(args->words + used, sizeof(args->words) - used, "%s ", *words);
		if (used >= sizeof(args->words))
			die("the sizing words are longer than %zu bytes", sizeof(args->words) - 2);
	}
}

static gid_t parse_group(const char *name)
{
	const struct group *group = getgrnam(name);
	struct bloom_why why;
	u64 number;

	if (group)
		return group->gr_gid;
	if (bloom_parse_count("group", name, 0, U32_MAX - 1, &number, &why))
		die("there is no group %s; 'groupadd' makes one", name);
	return number;
}

static mode_t parse_mode(const char *text)
{
	char *end;
	unsigned long mode = strtoul(text, &end, 8);

	if (!isdigit(*text) || *end || mode > 0777)
		die("--mode %s is not an octal mode such as 0660", text);
	return mode;
}

/* udev sets a new node's group and mode, and must have finished before we do. */
static void wait_for_udev(void)
{
	static const char *const command[] = { "udevadm", "settle", "--timeout=30", NULL };
	pid_t child;

	if (!access("/run/udev/control", F_OK) &&
	    !posix_spawnp(&child, command[0], NULL, NULL, (char **)command, environ))
		waitpid(child, NULL, 0);
}

int run_create(const struct options *options)
{
	gid_t group = options->group ? parse_group(options->group) : (gid_t)-1;
	mode_t mode = parse_mode(options->mode ?: "0660");
	struct bloom_control_args args = { };
	const char *name = options->argv[0];
	int fd;

	check_name(name);
	snprintf(args.name, sizeof(args.name), "%s", name);
	if (options->from && options->argc > 1)
		die("a snapshot brings its own sizing: give words or --from, not both");
	if (!options->from)
		put_words(&args, options->argv + 1, options->argc - 1);

	fd = open_filter("", O_RDONLY);
	if (!options->from)
		control(fd, BLOOM_IOC_CREATE, &args, "cannot create the filter");
	else if (!send_snapshot(fd, BLOOM_IOC_CREATE_FROM, &args, options->from))
		return EXIT_TROUBLE;

	wait_for_udev();
	fd = open_filter(name, O_RDONLY);
	if ((options->group || options->mode) && (fchown(fd, -1, group) || fchmod(fd, mode)))
		die("made %s, but cannot set its group and mode: %m", node_of(name));
	return EXIT_SUCCESS;
}

int run_remove(const struct options *options)
{
	struct bloom_control_args args = { };

	check_name(options->argv[0]);
	snprintf(args.name, sizeof(args.name), "%s", options->argv[0]);
	control(open_filter("", O_RDONLY), BLOOM_IOC_REMOVE, &args, "cannot remove the filter");
	return EXIT_SUCCESS;
}

static int simple(const struct options *options, unsigned long command, const char *about)
{
	struct bloom_control_args args = { };

	control(open_filter(options->filter, O_RDONLY), command, &args, about);
	return EXIT_SUCCESS;
}

int run_clear(const struct options *options)
{
	return simple(options, BLOOM_IOC_CLEAR, "cannot clear the filter");
}

int run_seal(const struct options *options)
{
	return simple(options, BLOOM_IOC_SEAL, "cannot seal the filter");
}

int run_unseal(const struct options *options)
{
	return simple(options, BLOOM_IOC_UNSEAL, "cannot unseal the filter");
}
