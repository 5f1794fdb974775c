# SPDX-License-Identifier: GPL-2.0
# The compiler's flags for avx2.c and avx512.c, each of which runs only where the CPU has these.
# The first three undo the kernel's -mno-sse, -mno-sse2 and -mno-avx.

avx2_flags := -msse -msse2 -mavx -mavx2 -mbmi -mbmi2 -mpopcnt
avx512_flags := $(avx2_flags) -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512cd
