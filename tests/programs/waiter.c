// SPDX-License-Identifier: GPL-2.0
/* waiter: make the file "f", and have a child wait half a second for the turn at it. */
#include <assert.h>
#include <kbloom.h>
#include <sys/wait.h>
#include <unistd.h>

int main(void)
{
	struct kbloom *empty = kbloom_new("n=1000 p=1e-9 seed=1"), *file;
	int status;

	assert(empty && !kbloom_save(empty, "f", 0));
	file = kbloom_open_file("f", KBLOOM_SHARED);
	assert(file && !kbloom_begin_turn(file, 0, NULL));
	if (!fork())
		_exit(kbloom_add(file, "a", 1));
	usleep(500000);
	assert(kbloom_ask(file, "a", 1) == 0);
	assert(!kbloom_end_turn(file));
	assert(wait(&status) > 0 && !status);
	assert(kbloom_ask(file, "a", 1) == 1);
	return 0;
}
