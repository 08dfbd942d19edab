/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "server/upkeep_json.h"

static int lacks(const char *members, struct error *error)
{
    return fail(error, "the request needs %s; run the server's version of jobmeter", members);
}

int pruning_from_json(struct pruning *pruning, json_t *request, struct error *error)
{
    json_int_t before, after;
    int only_count;

    if (json_unpack(request, "{s:I, s:b, s:I}", "before", &before, "dry_run", &only_count, "after",
                    &after) < 0 ||
        after < 0)
        return lacks("\"before\", \"dry_run\" and \"after\"", error);
    *pruning = (struct pruning){.before = before, .only_count = only_count, .after = after};
    return 0;
}

json_t *pruning_to_json(const struct pruning *pruning)
{
    return json_pack("{s:I, s:I, s:b, s:I, s:I, s:I}", "after", (json_int_t)pruning->after, "last",
                     (json_int_t)pruning->last, "done", (int)pruning->is_done, "series",
                     (json_int_t)pruning->series, "bytes", (json_int_t)pruning->bytes, "nodes",
                     (json_int_t)pruning->nodes);
}

int forgetting_from_json(struct forgetting *forgetting, json_t *request, struct error *error)
{
    int is_of_nodes, only_count;
    const char *names;
    json_int_t after;

    if (json_unpack(request, "{s:s, s:b, s:b, s:I}", "names", &names, "nodes", &is_of_nodes,
                    "dry_run", &only_count, "after", &after) < 0 ||
        after < 0 || after > INT64_MAX / 2)
        return lacks("\"names\", \"nodes\", \"dry_run\" and \"after\"", error);
    *forgetting = (struct forgetting){
        .is_of_nodes = is_of_nodes, .names = names, .only_count = only_count, .after = after};
    return 0;
}

json_t *forgetting_to_json(const struct forgetting *forgetting)
{
    return json_pack("{s:I, s:I, s:b, s:I}", "after", (json_int_t)forgetting->after, "last",
                     (json_int_t)forgetting->last, "done", (int)forgetting->is_done, "jobs",
                     (json_int_t)forgetting->jobs);
}

int import_slice_from_json(struct import_slice *slice, json_t *request, struct error *error)
{
    json_int_t from, until, sample_seconds = -1;

    if (json_unpack(request, "{s:I, s:I, s?I}", "from", &from, "until", &until, "sample_seconds",
                    &sample_seconds) < 0 ||
        from <= 0 || until <= from || until > UINT32_MAX)
        return lacks("\"from\" and a later \"until\"", error);
    *slice = (struct import_slice){
        .from = from, .until = until, .importing.sample_seconds = sample_seconds};
    return 0;
}

json_t *import_slice_to_json(const struct import_slice *slice)
{
    return json_pack("{s:I, s:I, s:I, s:I}", "from", (json_int_t)slice->from, "sample_seconds",
                     (json_int_t)slice->importing.sample_seconds, "imported",
                     (json_int_t)slice->importing.imported, "known",
                     (json_int_t)slice->importing.known);
}
