// SPDX-License-Identifier: GPL-2.0
/* beside COPY: use the library beside a second copy of itself, and inside a liburcu section. */
#include <assert.h>
#include <dlfcn.h>
#include <kbloom.h>
#include <sys/wait.h>
#include <unistd.h>
#include <urcu/urcu-bp.h>

int main(int argc, char **argv)
{
	typeof(&kbloom_new) other_new = dlsym(dlopen(argv[1], RTLD_NOW | RTLD_DEEPBIND), "kbloom_new");
	struct kbloom *filter = kbloom_new("n=10 p=1e-9");
	int i, status;

	assert(filter && other_new != kbloom_new && other_new(""));
	if (!fork())
		_exit(kbloom_add(filter, "a", 1));
	assert(wait(&status) > 0 && !status);

	urcu_bp_read_lock();
	for (i = 0; i < 10000; i++)
		assert(!kbloom_claim(filter, &i, sizeof(i)) && kbloom_ask(filter, &i, sizeof(i)));
	assert(!kbloom_clear(filter));
	urcu_bp_read_unlock();
	return 0;
}
