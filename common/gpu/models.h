/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What is known of each kind of GPU: the files of gpus/, and the site's own. doc/gpus.md describes
 * their keys. */
#ifndef JOBMETER_GPU_MODELS_H
#define JOBMETER_GPU_MODELS_H

#include "common/log.h"

/* A number that the file does not give is 0. */
struct gpu_model {
    const char *title;    /* interned; NULL if no file matches */
    const char *evidence; /* interned */
    double cores_per_sm;
    /* FLOP in a cycle of one multiprocessor whose pipe is always busy. */
    double fp64, fp32, dfma, hmma;
    double hmma_clock; /* the true clock under HMMA work, as a share of the reported one */
    double dies;       /* that share one energy meter */
    double idle_watts; /* of all of them */
    double includes_cpu;
};

/* The keys describe one GPU, from the most exact to the least, and end with NULL. The model is the
 * one with a pattern for the earliest key; the site's files come before the shipped ones. A file
 * with a fault is left out, and the call then fails with the first, but still sets the model. */
int gpu_model_find(const char *site_dir, const char *const keys[], struct gpu_model *model,
                   struct error *error);

#endif
