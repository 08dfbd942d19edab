/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The rules that give a job its verdict. doc/verdicts.md describes the file. */
#ifndef JOBMETER_RULES_H
#define JOBMETER_RULES_H

#include <stdio.h>

#include "report/model/metrics.h"

#define RULES_MAX 64
#define RULE_MAX_CASES 8
#define RULE_MAX_CONDITIONS 12
#define RULE_TEXT_SIZE 1024

enum relation {
    IS_KNOWN,
    IS_MISSING, /* partial or unavailable */
    IS_BELOW,
    IS_AT_MOST,
    IS_EQUAL,
    IS_AT_LEAST,
    IS_ABOVE
};

struct condition {
    const struct metric *metric;
    enum relation relation;
    double limit;
};

/* One "when" line: all of its conditions must hold. */
struct rule_case {
    struct condition conditions[RULE_MAX_CONDITIONS];
    size_t nconditions;
};

struct rule {
    char name[NAME_SIZE]; /* several rules may give one verdict, each on its own evidence */
    struct rule_case cases[RULE_MAX_CASES];
    size_t ncases;
    uint64_t unless; /* the earlier rules that silence this one, a bit for each */
    char evidence[RULE_TEXT_SIZE];
    char advice[RULE_TEXT_SIZE];
};

struct rules {
    struct metrics *metrics;
    size_t count;
    struct rule items[RULES_MAX];
};

/* The text of the rules that come with jobmeter. */
const char *rules_shipped(void);

/* Both results are for free(). A path that is NULL or empty gives the shipped rules. The
 * metrics must outlast them. */
struct rules *rules_load(const char *path, struct metrics *metrics, struct error *error);
struct rules *rules_read(FILE *file, const char *name, struct metrics *metrics,
                         struct error *error);

/* Add the conditions of a text such as "cpu_eff < 50% and elapsed > 1h". */
int rule_case_read(struct rule_case *when, struct metrics *metrics, const char *text,
                   struct error *error);

/* Add what it takes to judge by the rules, which may be NULL. */
void rules_add_needs(const struct rules *rules, struct needs *needs);

/* Find the next {figure} in a rule's text. Returns its opening brace, or NULL if there is none,
 * and sets *after and the name, which is empty for a brace that is not closed. */
const char *rules_next_placeholder(const char *text, const char **after, char name[NAME_SIZE]);

#endif
