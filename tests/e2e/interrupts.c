// SPDX-License-Identifier: GPL-2.0
/* The exports that cannot sleep, from softirqs, hard interrupts and NMIs: tests/client. */
#include "exact.h"

static void begin(const char *words, long more_memory)
{
	int fd = open("/interrupts.ko", O_RDONLY);

	insmod("");
	limit_memory(more_memory);
	exact_create(words);
	EQUAL(syscall(SYS_finit_module, fd, "", 0), 0);
	close(fd);
	fd = open("/dev/ledger", O_RDWR);
	ledger = mmap(NULL, sizeof(*ledger), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	CHECK(ledger != MAP_FAILED);
	close(fd);
}

static void finish(void)
{
	while (!won_on_both_cpus(SOFTIRQ) || !won_on_both_cpus(HARDIRQ) || !won_on_both_cpus(NMI))
		exact_run(64);
	exact_finish();
	CHECK(!munmap(ledger, sizeof(*ledger)) && !close(exact));
	EQUAL(syscall(SYS_delete_module, "interrupts", O_NONBLOCK), 0);
	EQUAL(rmmod(), 0);
}

static void grow_beside_a_process(const char *words)
{
	begin(words, SMALL_LAYERS);
	exact_start_bulk_writer(8);
	exact_start_mapped_reader();
	/* Only an NMI can interrupt the holder of the lock. */
	while (stats_at(exact).layers < 5 || !tallies[NMI].busy)
		exact_run(64);
	finish();
}

TEST(bits_grow_beside_a_process)
{
	grow_beside_a_process("n=200 p=1e-9 seed=1");
}

TEST(fingerprints_grow_beside_a_process)
{
	grow_beside_a_process("n=200 kind=fingerprint seed=2");
}

TEST(bits_grow_with_no_process)
{
	begin("n=200 p=1e-9 seed=6", SMALL_LAYERS);
	exact_start_mapped_reader();
	while (stats_at(exact).layers < 4)
		exact_run(64);
	finish();
}

TEST(a_window_of_bits_moves_beside_a_process)
{
	begin("n=20k p=1e-9 window=1s seed=3", 64 * MIB);
	exact_start_bulk_writer(8);
	exact_start_mapped_reader();
	exact_run_through_epochs(1024);
	exact_save(128);
	finish();
}

TEST(a_window_of_fingerprints_moves_with_no_process)
{
	begin("n=20k kind=fingerprint window=1s seed=4", 64 * MIB);
	exact_start_mapped_reader();
	exact_run_through_epochs(1024);
	exact_save(128);
	finish();
}

TEST(meet_clears_loads_and_saves)
{
	struct blob empty;
	int i;

	begin("n=100 p=1e-9 seed=5", 64 * MIB);
	empty = save(exact);
	exact_start_mapped_reader();
	for (i = 0; i < 3; i++) {
		exact_clear(128);
		exact_load(16, empty);
		exact_save(256);
	}
	finish();
}
