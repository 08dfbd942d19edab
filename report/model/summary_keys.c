/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a summary is summed by. */
#include <strings.h>

#include "libcounters/base.h"
#include "report/model/summary.h"
#include "report/nearest.h"

const char *const summary_key_names[NSUMMARY_KEYS] = {
    "user", "account", "partition", "qos", "name", "array", "node", "hour", "day", "month", "year"};

bool summary_has_key(const struct summary *summary, enum summary_key key)
{
    for (size_t i = 0; i < summary->nkeys; i++)
        if (summary->keys[i] == key)
            return true;
    return false;
}

static int add_key(struct summary *summary, const char *name, struct error *error)
{
    struct nearest nearest = {.typed = name};
    enum summary_key key = 0;
    for (; key < NSUMMARY_KEYS && strcasecmp(name, summary_key_names[key]) != 0; key++)
        nearest_offer(&nearest, summary_key_names[key]);
    if (key == NSUMMARY_KEYS)
        return fail(error, "--by: jobs cannot be summed by '%s'%s", name,
                    HINT_OR_CHOICES(&nearest, ": did you mean ", "?"));
    if (summary_has_key(summary, key))
        return 0;
    if (summary->nkeys == MAX_SUMMARY_KEYS)
        return fail(error, "--by takes at most %d keys", MAX_SUMMARY_KEYS);
    summary->keys[summary->nkeys++] = key;
    return 0;
}

int summary_set_keys(struct summary *summary, const char *list, struct error *error)
{
    for (char name[WORD_SIZE]; next_word(&list, NAME_SEPARATORS, name);)
        if (add_key(summary, name, error) < 0)
            return -1;
    return summary->nkeys ? 0 : fail(error, "--by needs a key, such as account or month");
}

bool summary_has_idle_column(const struct summary *summary)
{
    for (size_t i = 0; i < summary->nkeys; i++)
        if (summary->keys[i] < BY_NODE)
            return false;
    return true;
}

enum findings_kind summary_findings_kind(const struct summary *summary)
{
    if (summary->nkeys == 1 && summary->keys[0] == BY_NODE)
        return FINDINGS_NODE;
    return summary->nkeys == 1 && summary->keys[0] == BY_ARRAY ? FINDINGS_ARRAY : FINDINGS_NONE;
}

bool summary_is_by_period(const struct summary *summary)
{
    return summary_has_key(summary, BY_HOUR) || summary_has_key(summary, BY_DAY) ||
           summary_has_key(summary, BY_MONTH) || summary_has_key(summary, BY_YEAR);
}

enum calendar_unit summary_unit(const struct summary *summary)
{
    if (summary_has_key(summary, BY_HOUR))
        return CALENDAR_HOUR;
    if (summary_has_key(summary, BY_DAY))
        return CALENDAR_DAY;
    return summary_has_key(summary, BY_MONTH) ? CALENDAR_MONTH : CALENDAR_YEAR;
}
