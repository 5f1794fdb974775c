// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include "job.h"

void job_init(struct job *job, const struct options *options, const struct kbloom_stats *stats)
{
	job->last = UINT64_MAX;
	job->input_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	job->filter_gate = (struct gate)GATE_INIT;
	job->output_gate = (struct gate)GATE_INIT;
	job->end_gate = (struct gate)GATE_INIT;
	job->output = output_open(job->selects == SELECT_NEW);
	job->watch = watch_start(&job->target, stats, job->op, job->syntax.unit);
	reader_init(&job->reader, &job->syntax, options);
	if (job->defers_claims && getentropy(&job->seed, sizeof(job->seed)))
		die("cannot get a random seed: %m");
}

void job_free(struct job *job)
{
	free(job->previous.buffer.data);
	reader_free(&job->reader);
	free(job->failure);
}
