// SPDX-License-Identifier: GPL-2.0
/* The exports during a turn, from tests/client, which claims "new" in the filter "urls". */
#include "harness.h"

TEST(wait_for_a_turn)
{
	int urls, client = open("/client.ko", O_RDONLY);
	pid_t loader;

	EQUAL(control(duplex(""), BLOOM_IOC_CREATE, "urls", "n=100 kind=fingerprint"), 0);
	urls = open("/dev/bloom-urls", O_RDWR);
	begin_turn(urls);
	loader = IN_CHILD(EQUAL(syscall(SYS_finit_module, client, "", 0), 0));
	/* Its two questions come first. */
	while (read_number("/sys/class/misc/bloom-urls/queries") < 2)
		usleep(1000);
	wait_until_blocked(loader);
	PUT(urls, "!new\n");
	END_TURN(urls);
	EQUAL(status_of(loader), 0);
	GOT(open("/sys/module/client/parameters/results", O_RDONLY), "0,0,1,1,0,0,0\n");
	EQUAL(syscall(SYS_delete_module, "client", O_NONBLOCK), 0);
}
