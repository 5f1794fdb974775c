// SPDX-License-Identifier: GPL-2.0
/* Reports each executable's path once. execs.c loads this. */
#include <linux/limits.h>

#define FILTER		"execs"
#define ITEM_SIZE	PATH_MAX
#include "report.bpf.h"

/* execve() opens a program, a script and their interpreters with this flag. */
#define __FMODE_EXEC	0x20

/* libbpf finds where these fields are in the running kernel. */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct path {
	void *dentry;
};

struct file {
	struct path f_path;
	unsigned int f_flags;
};

#pragma clang attribute pop

/* A path is too long for the stack. The kernel runs this program once at a time on each CPU. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, char[PATH_MAX]);
} paths SEC(".maps");

/* The exec tracepoint has only the name that was typed, such as "./run". This has the path. */
SEC("fentry/security_file_open")
int execs(struct file **arguments)
{
	struct file *file = arguments[0];
	__u32 key = 0;
	char *path;

	if (!(file->f_flags & __FMODE_EXEC))
		return 0;
	path = bpf_map_lookup_elem(&paths, &key);
	if (path)
		report_once(path, bpf_d_path(&file->f_path, path, PATH_MAX));
	return 0;
}

SEC("license") char _license[] = "GPL";
