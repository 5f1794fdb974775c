// SPDX-License-Identifier: GPL-2.0
/* The module borrows the vector registers, and must give them back. */
#include "harness.h"

#ifdef __x86_64__
#define EACH_REGISTER(instruction) \
	".irp i, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n" instruction "\n.endr\n"

/* One statement, so that the compiler and the C library keep out of the registers meanwhile. */
static long write_with(int fd, const char *text, const uint8_t *before, uint8_t *after)
{
	long result = SYS_write;

	asm volatile(EACH_REGISTER("vmovdqu 32 * \\i(%[before]), %%ymm\\i")
		     "syscall\n"
		     EACH_REGISTER("vmovdqu %%ymm\\i, 32 * \\i(%[after])")
		     : "+a" (result)
		     : "D" (fd), "S" (text), "d" (strlen(text)), [before] "r" (before),
		       [after] "r" (after)
		     : "rcx", "r11", "memory", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5",
		       "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14",
		       "xmm15");
	return result;
}

TEST(survive_a_write)
{
	static const char *const sizings[] = { "n=1000", "kind=fingerprint", "hash=siphash" };
	char *text = repeat("@an item\n?and a rather longer one than that\n", 5000);
	uint8_t before[16 * 32], after[sizeof(before)];
	size_t i;

	if (!__builtin_cpu_supports("avx2"))
		skip("this CPU has no AVX2");
	for (i = 0; i < sizeof(before); i++)
		before[i] = random();
	for (i = 0; i < ARRAY_SIZE(sizings); i++) {
		int fd = duplex(sizings[i]);

		EQUAL(log_count("avx2 path"), 1);
		EQUAL(write_with(fd, text, before, after), strlen(text));
		CHECK(!memcmp(before, after, sizeof(before)));
		CHECK(!close(fd) && !rmmod());
	}
}
#endif
