// SPDX-License-Identifier: GPL-2.0
/* How long preemption stays off: the userspace build, timed from kernel_fpu_begin() to its end. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench.h"
#include "tests/userspace/module.h"

#define TEXT	(8 << 20)
#define ROUNDS	5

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
		text[i] = 'a' + random() % 26;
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
		module_write(module, text, TEXT);
		module_reopen(module);
	}
	for (i = 0; i < sections && i < ARRAY_SIZE(least); i++)
		longest = least[i] > longest ? least[i] : longest;
	return longest;
}

int time_preemption(void)
{
	static const size_t lengths[] = { 8, 128, 2048, 1 << 20 };
	static const int ks[] = { 7, 20, 64 };
	char words[32];
	size_t i, j;

	module_fpu_watcher = watch;
	for (i = 0; i < ARRAY_SIZE(ks); i++) {
		struct module *module;

		sprintf(words, "m=9Gi k=%d", ks[i]);
		module = module_open(words, true, -1);
		for (j = 0; j < ARRAY_SIZE(lengths); j++)
			printf("preempt\tlarge-k%d\t%zu-bytes\tmixed\tlongest\t%.0f\t0\t0\n", ks[i],
			       lengths[j], 1e9 * longest_section(module, lengths[j], "+?@"));
		module_close(module);
	}
	return 0;
}
