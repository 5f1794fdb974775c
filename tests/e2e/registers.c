// SPDX-License-Identifier: GPL-2.0
/* The module borrows the vector registers, and must give them back. */
#include "harness.h"

#define FIRST_8		"0, 1, 2, 3, 4, 5, 6, 7"
#define FIRST_16	FIRST_8 ", 8, 9, 10, 11, 12, 13, 14, 15"
#define ALL_32		FIRST_16 ", 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31"
#define EACH(numbers, instruction)	".irp i, " numbers "\n" instruction "\n.endr\n"

#define MOST_BYTES	(32 * 64 + 8 * 8)

/*
 * write_with() loads the registers from @before, writes @text, and stores them to @after. It does
 * so in one statement, so that the compiler and the C library keep out of them meanwhile.
 */
#ifdef __x86_64__
#define WRITE_BETWEEN(load, store)							\
	asm volatile(load "syscall\n" store						\
		     : "+a" (result)							\
		     : "D" (fd), "S" (text), "d" (strlen(text)), [before] "r" (before),	\
		       [after] "r" (after)						\
		     : "rcx", "r11", "memory", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4",	\
		       "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11",	\
		       "xmm12", "xmm13", "xmm14", "xmm15")

static size_t register_bytes(void)
{
	if (__builtin_cpu_supports("avx512bw"))
		return MOST_BYTES;
	return __builtin_cpu_supports("avx2") ? 16 * 32 : 0;
}

static long write_with(int fd, const char *text, const uint8_t *before, uint8_t *after)
{
	long result = SYS_write;

	if (register_bytes() == MOST_BYTES)
		WRITE_BETWEEN(EACH(ALL_32, "vmovdqu64 64 * \\i(%[before]), %%zmm\\i")
			      EACH(FIRST_8, "kmovq 2048 + 8 * \\i(%[before]), %%k\\i"),
			      EACH(ALL_32, "vmovdqu64 %%zmm\\i, 64 * \\i(%[after])")
			      EACH(FIRST_8, "kmovq %%k\\i, 2048 + 8 * \\i(%[after])"));
	else
		WRITE_BETWEEN(EACH(FIRST_16, "vmovdqu 32 * \\i(%[before]), %%ymm\\i"),
			      EACH(FIRST_16, "vmovdqu %%ymm\\i, 32 * \\i(%[after])"));
	return result;
}
#elif defined(__aarch64__)
static size_t register_bytes(void)
{
	return 32 * 16;
}

static long write_with(int fd, const char *text, const uint8_t *before, uint8_t *after)
{
	size_t size = strlen(text);
	long result;

	asm volatile(EACH(ALL_32, "ldr q\\i, [%[before], 16 * \\i]")
		     "mov x0, %[fd]; mov x1, %[text]; mov x2, %[size]; mov x8, %[call]\n"
		     "svc 0; mov %[result], x0\n"
		     EACH(ALL_32, "str q\\i, [%[after], 16 * \\i]")
		     : [result] "=&r" (result)
		     : [fd] "r" ((long)fd), [text] "r" (text), [size] "r" (size),
		       [call] "i" (SYS_write), [before] "r" (before), [after] "r" (after)
		     : "x0", "x1", "x2", "x8", "memory", "v0", "v1", "v2", "v3", "v4", "v5", "v6",
		       "v7", "v8", "v9", "v10", "v11", "v12", "v13", "v14", "v15", "v16", "v17",
		       "v18", "v19", "v20", "v21", "v22", "v23", "v24", "v25", "v26", "v27", "v28",
		       "v29", "v30", "v31");
	return result;
}
#else
#define register_bytes()			0
#define write_with(fd, text, before, after)	put(fd, text)
#endif

TEST(survive_a_write)
{
	static const char *const sizings[] = { "n=1000", "kind=fingerprint", "hash=siphash" };
	char *text = repeat("@an item\n?and a rather longer one than that\n", 5000), path[32];
	uint8_t before[MOST_BYTES], after[MOST_BYTES];
	size_t i;

	if (!register_bytes())
		skip("this CPU has no vector registers that the module uses");
	snprintf(path, sizeof(path), "%s path",
		 getenv("KBLOOM_BACKEND") ?: getenv("EXPECTED_PATH"));
	for (i = 0; i < sizeof(before); i++)
		before[i] = random();
	for (i = 0; i < ARRAY_SIZE(sizings); i++) {
		int fd = duplex(sizings[i]);

		EQUAL(log_count(path), 1);
		EQUAL(write_with(fd, text, before, after), strlen(text));
		CHECK(!memcmp(before, after, register_bytes()));
		CHECK(!close(fd) && !rmmod());
	}
}
