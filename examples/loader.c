// SPDX-License-Identifier: GPL-2.0
/* Loading a BPF program that uses report.bpf.h, and printing what it reports. */
#include <err.h>
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "event.h"
#include "loader.h"

/* The Makefile names the BPF object. A skeleton would do the same, but needs bpftool. */
asm(".pushsection .rodata; .balign 8\n"
	"object_start: .incbin \"" OBJECT "\"\n"
	"object_end: .popsection");

static struct bpf_object *object;
static struct ring_buffer *ring;
static sig_atomic_t is_stopping;

/* Returns 0 or 1, or -1 if there is no such file. */
static int read_flag(const char *path)
{
	FILE *file = fopen(path, "r");
	int flag;

	if (!file)
		return -1;
	flag = fgetc(file) == '1';
	fclose(file);
	return flag;
}

static void check_filter(const char *filter, const char *words)
{
	int has_kfuncs = read_flag("/sys/module/bloom/parameters/kfuncs"), allows_bpf;
	char path[PATH_MAX];

	if (has_kfuncs < 0)
		errx(2, "the module is not loaded, or is too old: run 'modprobe bloom'");
	if (!has_kfuncs)
		errx(2, "the module has no kfuncs, as it lacks BTF: see docs/install.md");
	snprintf(path, sizeof(path), "/sys/class/misc/bloom-%s/bpf", filter);
	allows_bpf = read_flag(path);
	if (allows_bpf < 0)
		errx(2, "there is no filter named %s: run 'bloomctl create %s %s --bpf'",
		     filter, filter, words);
	if (!allows_bpf)
		errx(2, "the filter %s does not allow BPF: create it with --bpf, or keep it with bpf=1",
		     filter);
}

static const char *explain(int error)
{
	switch (error) {
	case -ENOENT:
		return "the filter has been removed";
	case -EPERM:
		return "the filter does not allow BPF";
	case -ENOMEDIUM:
		return "the filter is suspended";
	case -EROFS:
		return "the filter is sealed";
	case -ENOSPC:
		return "the filter is full";
	case -EBUSY:
	case -EAGAIN:
		return "the filter was busy";
	default:
		return strerror(-error);
	}
}

static int print_event(void *context, void *data, size_t size)
{
	const struct event *event = data;
	const char *c;

	/* Any user can put a line feed or a terminal's escape into a file's name. */
	for (c = event->item; *c; c++)
		printf(*c < ' ' || *c > '~' || *c == '\\' ? "\\x%02x" : "%c", (unsigned char)*c);
	if (putchar('\n') == EOF || fflush(stdout))
		err(2, "cannot write to standard output");
	if (event->error)
		warnx("that may be a repeat, and is not remembered: %s", explain(event->error));
	return 0;
}

static void print_missed(void)
{
	const struct bpf_map *map = bpf_object__find_map_by_name(object, ".bss");
	static __u64 printed;
	__u32 key = 0;
	__u64 missed;

	if (bpf_map__lookup_elem(map, &key, sizeof(key), &missed, sizeof(missed), 0))
		err(2, "cannot read the count of missed events");
	if (missed != printed)
		warnx("missed %llu events: the ring buffer was full, or an item was too long",
		      missed - printed);
	printed = missed;
}

static void stop(int signal)
{
	is_stopping = 1;
}

struct bpf_program *load_program(const char *filter, const char *words)
{
	check_filter(filter, words);
	object = bpf_object__open_mem(object_start, object_end - object_start, NULL);
	if (!object || bpf_object__load(object))
		err(2, "cannot load the BPF program%s", errno == EPERM ? ", which needs root" : "");
	ring = ring_buffer__new(bpf_object__find_map_fd_by_name(object, "events"), print_event,
				NULL, NULL);
	if (!ring)
		err(2, "cannot map the ring buffer");
	signal(SIGHUP, stop);
	signal(SIGINT, stop);
	signal(SIGTERM, stop);
	return bpf_object__next_program(object, NULL);
}

void print_events(struct bpf_link *link)
{
	if (!link)
		err(2, "cannot attach the BPF program");
	warnx("watching");
	while (!is_stopping) {
		if (ring_buffer__poll(ring, 1000) < 0 && errno != EINTR)
			err(2, "cannot wait for events");
		print_missed();
	}
	/* What is in the ring buffer has been claimed, and will not be reported again. */
	bpf_link__destroy(link);
	ring_buffer__consume(ring);
	print_missed();
}
