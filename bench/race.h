/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BENCH_RACE_H
#define BENCH_RACE_H

/* Time each DOOR:WORK that matches @patterns, on each key file, and print the results. */
void race(const char *setup, const char *patterns, char **paths, int count);

#endif /* BENCH_RACE_H */
