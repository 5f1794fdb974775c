// SPDX-License-Identifier: GPL-2.0
/* How long preemption and interrupts stay off, timed in the userspace build. */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench.h"
#include "preempt.h"
#include "tests/userspace/module.h"

#define TEXT	(2 << 20)
#define ROUNDS	4

static const struct {
	const char *name, *words, *ops;
} filters[] = {
	{ "k=7", "m=4Gi k=7", "+?@" },
	{ "k=20", "m=4Gi k=20", "+?@" },
	{ "k=64", "m=4Gi k=64", "+?@" },
	{ "fingerprint", "n=80M kind=fingerprint", "+?@-" },
};

/* Each round makes the same calls. The least time of each leaves interruptions out. */
static double least[1 << 19], began;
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

static void forget_sections(void)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(least); i++)
		least[i] = 1;
}

static double longest_of_sections(void)
{
	double longest = 0;
	size_t i;

	for (i = 0; i < sections && i < ARRAY_SIZE(least); i++)
		longest = least[i] > longest ? least[i] : longest;
	return longest;
}

static double longest_section(struct module *module, size_t length, const char *ops)
{
	static char text[TEXT];
	size_t i;

	forget_sections();
	for (i = 0; i < ROUNDS; i++) {
		make_lines(text, length, ops);
		sections = 0;
		if (module_write(module, text, TEXT) != TEXT)
			errx(1, "lines of %zu bytes were refused", length);
		module_reopen(module);
	}
	return longest_of_sections();
}

static struct module *open_module(const char *words)
{
	struct module *module = module_open(words, true, -1);

	if (!module)
		errx(1, "cannot make %s", words);
	return module;
}

void time_preemption(void)
{
	static const size_t lengths[] = { 8, 128, 2048, 1 << 20 };
	char keys[32];
	size_t i, j;

	module_fpu_watcher = watch;
	for (i = 0; i < ARRAY_SIZE(filters); i++) {
		struct module *module = open_module(filters[i].words);

		for (j = 0; j < ARRAY_SIZE(lengths); j++) {
			double longest = longest_section(module, lengths[j], filters[i].ops);

			sprintf(keys, "%zu-bytes", lengths[j]);
			result_print(&(struct result){ filters[i].name, keys, "preempt", "process",
						       longest * 1e6, module_bytes(module) });
		}
		module_close(module);
	}
}

static void print_interrupts(const char *name, const char *writer, double longest)
{
	result_print(&(struct result){ name, writer, "irqs", "process", longest * 1e6 });
}

/* It is first given so many @items, which gives a small filter many layers. */
static struct module *open_for_bpf(const char *words, uint64_t items)
{
	struct module *module = open_module(words);
	char line[32];

	while (items--)
		module_write(module, line, sprintf(line, "+%" PRIu64 "\n", items));
	if (module_allow_bpf(module, true))
		errx(1, "cannot let BPF programs change %s", words);
	return module;
}

/* Each round starts afresh, and so grows at the same items. */
static double longest_of_program(const char *words)
{
	uint64_t item;
	int i;

	forget_sections();
	for (i = 0; i < ROUNDS; i++) {
		struct module *module = open_for_bpf(words, ARRAY_SIZE(least) / 2);

		sections = 0;
		for (item = 0; item < ARRAY_SIZE(least); item++)
			if (module_write_atomic(module, '@', &item, sizeof(item)) < 0)
				errx(1, "%s has refused a claim", words);
		module_close(module);
	}
	return longest_of_sections();
}

void time_interrupts(void)
{
	size_t i;

	module_irq_watcher = watch;
	for (i = 0; i < ARRAY_SIZE(filters); i++) {
		struct module *module = open_for_bpf(filters[i].words, 0);

		print_interrupts(filters[i].name, "mixed", longest_section(module, 8, filters[i].ops));
		print_interrupts(filters[i].name, "claims", longest_section(module, 8, "@"));
		module_close(module);
	}
	print_interrupts("growing", "program", longest_of_program("n=1 p=1e-9 seed=1"));
	print_interrupts("growing-fp", "program",
			 longest_of_program("n=1 kind=fingerprint seed=1"));
}
