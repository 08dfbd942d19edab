/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reports as a portal makes them: to a memory stream, for a viewer, from several threads at once.
 */
#include "t/unit.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "report/render/listing.h"
#include "report/render/show.h"
#include "report/render/summary_sheet.h"
#include "report/render/waste_sheet.h"
#include "t/acct/fixture.h"

#define ANN 1000
#define BOB 2000
#define NTHREADS 6
#define JOB(id, uid, name)                                                                         \
    "{\"job\": {\"job_id\": " #id ", \"uid\": " #uid ", \"user\": \"" name "\", \"name\": \"" name \
    "-solver\", \"time_start\": 10, \"time_end\": 20}, \"steps\": [{\"quantities\": "              \
    "{\"cpu_time\": 1, \"core_time\": 10, \"energy\": " #uid "}}]}"

extern const struct store_module jobmeter_store;

static char folder[] = "/tmp/jobmeter-viewers-XXXXXX", path[sizeof(folder) + 16];

static int set_up(void **state)
{
    struct store *store;
    if (!mkdtemp(folder))
        return -1;
    sprintf(path, "%s/db", folder);
    bool failed = !(store = store_open(path, STORE_CREATE, NULL)) || store_begin(store, NULL) < 0 ||
                  fixture_put_text(store, JOB(1, 1000, "ann"), NULL) < 0 ||
                  fixture_put_text(store, JOB(2, 2000, "bob"), NULL) < 0 ||
                  store_commit_all(store, NULL) < 0;
    store_close(store);
    return -failed;
}

static int tear_down(void **state)
{
    static const char *const names[] = {"db", "db-wal", "db-shm"};
    for (size_t i = 0; i < 3; i++) {
        sprintf(path, "%s/%s", folder, names[i]);
        unlink(path);
    }
    return rmdir(folder);
}

/* A job that cannot be shown leaves its error in the text. */
static void show(FILE *out, struct source *source, struct metrics *metrics, const char *id)
{
    static const struct layout layouts[] = {{0}, {.html = true}, {.json = true}};
    static const struct metric_list none;
    struct error error;
    struct profile *profile = profile_load(source, metrics, id, 0, 100, &error);

    for (size_t i = 0; i < 3; i++)
        if (!profile ||
            show_write(out, &(struct show_options){layouts[i], &none}, profile, &error) < 0)
            fprintf(out, "%s\n", error.text);
    profile_destroy(profile);
}

/* Every report that the viewer can get, as one text to free(). NULL if one fails. */
static void *write_reports(void *viewer)
{
    static const struct layout plain;
    struct source *source =
        source_open_database(&jobmeter_store, path, *(struct viewer *)viewer, NULL);
    struct metrics *metrics = source ? metrics_create(source, 0, NULL) : NULL;
    struct query all = {.end = 100, .steps = true};
    struct columns columns = {metrics};
    struct summary summary = {1, {BY_USER}, .metrics = metrics};
    struct waste_ranking ranking = {10, 1};
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    bool failed =
        !metrics || columns_add(&columns, "ALL", false, NULL) < 0 ||
        listing_write(&(struct listing){out, .columns = &columns}, source, &all, NULL) < 0 ||
        summary_load(&summary, source, &all, NULL) < 0 ||
        summary_write(out, &plain, &summary, NULL, NULL) < 0 ||
        waste_ranking_load(&ranking, source, &all, NULL) < 0 ||
        waste_ranking_write(out, &plain, &ranking, NULL) < 0;
    if (!failed) {
        show(out, source, metrics, "1");
        show(out, source, metrics, "2");
    }
    fclose(out);
    waste_ranking_clear(&ranking);
    summary_clear(&summary);
    metrics_destroy(metrics);
    source_close(source);
    if (failed)
        free(text);
    return failed ? NULL : text;
}

static void a_viewer_who_is_no_admin_sees_only_their_own_jobs(void **state)
{
    char *of_ann = write_reports(&(struct viewer){ANN});
    char *of_admin = write_reports(&(struct viewer){ANN, .admin = true});

    assert_true(of_ann && of_admin);
    assert_true(strstr(of_ann, "Job 1: ann-solver") && strstr(of_ann, "</html>"));
    assert_non_null(strstr(of_ann, "no job 2 is on record that you may see; the nearest is 1"));
    assert_true(!strstr(of_ann, "bob") && !strstr(of_ann, "2.00 kJ") && !strstr(of_ann, "833 mWh"));
    assert_true(strstr(of_admin, "Job 2: bob-solver") && strstr(of_admin, "2.00 kJ") &&
                strstr(of_admin, "833 mWh"));
    free(of_ann);
    free(of_admin);
}

static void threads_get_what_each_would_get_alone(void **state)
{
    struct viewer viewers[] = {{ANN}, {BOB}};
    char *alone[] = {write_reports(&viewers[0]), write_reports(&viewers[1])};
    pthread_t threads[NTHREADS];

    for (size_t i = 0; i < NTHREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, write_reports, &viewers[i % 2]), 0);
    for (size_t i = 0; i < NTHREADS; i++) {
        void *text;
        assert_int_equal(pthread_join(threads[i], &text), 0);
        assert_true(text && alone[i % 2]);
        assert_string_equal(text, alone[i % 2]);
        free(text);
    }
    free(alone[0]);
    free(alone[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_viewer_who_is_no_admin_sees_only_their_own_jobs),
        cmocka_unit_test(threads_get_what_each_would_get_alone),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
