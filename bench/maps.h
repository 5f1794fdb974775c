/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BENCH_MAPS_H
#define BENCH_MAPS_H

/* Race the kfuncs against the BPF map called @peer: "bloom-map" or "lru-map". */
void time_maps(const char *peer);

#endif /* BENCH_MAPS_H */
