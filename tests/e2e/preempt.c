// SPDX-License-Identifier: GPL-2.0
/* Tests that stop a task in the middle of an allocation, which User-Mode Linux does not allow. */
#include <sched.h>
#include <sys/sysinfo.h>

#include "harness.h"

static double free_bytes(void)
{
	struct sysinfo info;

	EQUAL(sysinfo(&info), 0);
	return (double)info.freeram * info.mem_unit;
}

/* On one CPU and at a higher priority, so the create goes on only while this process sleeps. */
TEST(growth_does_not_wait_for_a_huge_create)
{
	int fd = duplex("n=100 p=1e-6 max_bytes=1Gi");
	double before = free_bytes(), bytes = statistic("bytes");
	struct sched_param priority = { 1 };
	cpu_set_t cpus = { };

	CPU_SET(0, &cpus);
	EQUAL(sched_setaffinity(0, sizeof(cpus), &cpus), 0);
	EQUAL(sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &priority), 0);
	IN_CHILD(EQUAL(control(fd, BLOOM_IOC_CREATE, "huge", "m=1Gi"), 0));
	while (free_bytes() > before - 16 * MIB)
		usleep(1000);
	items(fd, '+', NULL, 0, 2000);
	AT_MOST(bytes + 1, statistic("bytes"));
	AT_MOST(before - 96 * MIB, free_bytes());
}
