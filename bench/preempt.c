// SPDX-License-Identifier: GPL-2.0
/* How long preemption stays off: the userspace build, timed from kernel_fpu_begin() to its end. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench.h"
#include "preempt.h"
#include "tests/userspace/module.h"

#define TEXT	(2 << 20)
#define ROUNDS	4

/* Each round makes the same calls. The least time of each leaves interruptions out. */
static double least[1 << 17], began;
static size_t sections;

static void watch(bool beginning)
{
	double now = seconds();

	if (beginning)
		began = now;
	else if (sections++ < ARRAY_SIZE(least) && now - began < least[sections - 1])
		least[sections - 1] = now - began;
}

/* Lines of random letters, each after one of @ops. */
static void make_lines(char *text, size_t length, const char *ops)
{
	size_t i;

	for (i = 0; i < TEXT; i++)
		text[i] = 'a' + lrand48() % 26;
	for (i = 0; i + length + 2 <= TEXT; i += length + 2) {
		text[i] = ops[random() % strlen(ops)];
		text[i + length + 1] = '\n';
	}
	memset(text + i, '\n', TEXT - i);
}

static double longest_section(struct module *module, size_t length, const char *ops)
{
	static char text[TEXT];
	double longest = 0;
	size_t i;

	for (i = 0; i < ARRAY_SIZE(least); i++)
		least[i] = 1;
	for (i = 0; i < ROUNDS; i++) {
		make_lines(text, length, ops);
		sections = 0;
		if (module_write(module, text, TEXT) != TEXT)
			errx(1, "lines of %zu bytes were refused", length);
		module_reopen(module);
	}
	for (i = 0; i < sections && i < ARRAY_SIZE(least); i++)
		longest = least[i] > longest ? least[i] : longest;
	return longest;
}

void time_preemption(void)
{
	static const struct {
		const char *name, *words, *ops;
	} filters[] = {
		{ "k=7", "m=4Gi k=7", "+?@" },
		{ "k=20", "m=4Gi k=20", "+?@" },
		{ "k=64", "m=4Gi k=64", "+?@" },
		{ "fingerprint", "n=80M kind=fingerprint", "+?@-" },
	};
	static const size_t lengths[] = { 8, 128, 2048, 1 << 20 };
	char keys[32];
	size_t i, j;

	module_fpu_watcher = watch;
	for (i = 0; i < ARRAY_SIZE(filters); i++) {
		struct module *module = module_open(filters[i].words, true, -1);

		if (!module)
			errx(1, "cannot make %s", filters[i].words);
		for (j = 0; j < ARRAY_SIZE(lengths); j++) {
			double longest = longest_section(module, lengths[j], filters[i].ops);

			sprintf(keys, "%zu-bytes", lengths[j]);
			result_print(&(struct result){ filters[i].name, keys, "preempt", "process",
						       longest * 1e6, module_bytes(module) });
		}
		module_close(module);
	}
}
