/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The outbox keeps what is not acknowledged, within its bound, whatever the disk does. */
#include "t/unit.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "store/outbox.h"
#include "t/server/samples.h"

#define ROOMY (64 << 20)
#define outbox_test(test) cmocka_unit_test_setup_teardown(test, setup, teardown)

static char folder[64], path[128];
static struct outbox *outbox;
static struct batch batch;

static void reopen(void)
{
    outbox_close(outbox);
    assert_non_null(outbox = outbox_open(path, NULL));
}

static int setup(void **state)
{
    if (!mkdtemp(strcpy(folder, "/tmp/jobmeter-outbox.XXXXXX")))
        return -1;
    snprintf(path, sizeof path, "%s/outbox.db", folder);
    return (outbox = outbox_open(path, NULL)) ? 0 : -1;
}

static int teardown(void **state)
{
    outbox_close(outbox);
    batch_release(&batch);
    unlink(path);
    unlink(strcat(path, ".corrupt"));
    return rmdir(folder);
}

static void put(uint32_t job_id, enum outbox_kind kind, uint32_t revision, int64_t limit)
{
    struct record record = sample_record(job_id, 0, "n1", 1800000000, 10);
    struct packed_series series = sample_series(&record);
    struct outbox_item *item;

    record.revision = revision;
    record.state = kind == OUTBOX_RUNNING ? RECORD_RUNNING : RECORD_ENDED;
    item = kind == OUTBOX_SERIES ? outbox_item_of_series(&series) : outbox_item_of_record(&record);
    outbox_put(outbox, item, "saved", 5, limit);
    free(item);
}

/* The next batch, as the server would read it. */
static size_t take(void)
{
    struct batch_head head = {.cluster = "", .node = "n1"};
    size_t count = outbox_choose(outbox, &head.outbox);
    struct batch_writer writer;

    assert_int_equal(batch_begin(&writer, &head), 0);
    outbox_fill(outbox, &writer);
    assert_int_equal(batch_end(&writer), 0);
    batch_release(&batch);
    assert_int_equal(batch_parse(&batch, writer.text, writer.size, NULL), 0);
    assert_int_equal(batch.nrecords + batch.nseries, count);
    free(writer.text);
    return count;
}

static size_t drain(void)
{
    size_t total = 0;

    for (size_t count; (count = take()) > 0; total += count)
        outbox_acknowledge(outbox);
    return total;
}

static void items_and_the_checkpoint_stay_until_acknowledged(void **state)
{
    size_t size;
    char *saved;

    put(1, OUTBOX_SERIES, 1, ROOMY);
    put(1, OUTBOX_FINAL, 1, ROOMY);
    assert_int_equal(take(), 2);
    reopen();
    assert_non_null(saved = outbox_checkpoint(outbox, &size));
    assert_string_equal(saved, "saved");
    free(saved);
    assert_int_equal(drain(), 2);
    reopen();
    assert_int_equal(take(), 0);
    assert_int_equal(outbox_health(outbox).bytes, 0);
}

static void an_acknowledgement_does_not_remove_what_came_meanwhile(void **state)
{
    put(1, OUTBOX_RUNNING, 1, ROOMY);
    assert_int_equal(take(), 1);
    put(1, OUTBOX_RUNNING, 2, ROOMY);
    outbox_acknowledge(outbox);
    assert_int_equal(take(), 1);
    assert_int_equal(batch.records[0].revision, 2);
}

static void a_final_record_replaces_a_running_one_but_not_the_reverse(void **state)
{
    put(1, OUTBOX_RUNNING, 1, ROOMY);
    put(1, OUTBOX_FINAL, 2, ROOMY);
    put(1, OUTBOX_RUNNING, 3, ROOMY);
    assert_int_equal(take(), 1);
    assert_int_equal(batch.records[0].state, RECORD_ENDED);
}

static void a_step_taken_for_dead_does_not_replace_its_final_record(void **state)
{
    struct record died = sample_record(1, 0, "n1", 1800000000, 5);
    struct outbox_item *item;

    put(1, OUTBOX_FINAL, 2, ROOMY);
    died.state = RECORD_DIED;
    outbox_put(outbox, item = outbox_item_of_record(&died), NULL, 0, ROOMY);
    free(item);
    take();
    assert_int_equal(batch.records[0].state, RECORD_ENDED);
}

static void a_full_outbox_drops_series_first_and_counts_all(void **state)
{
    const int64_t limit = 32 * 1024;
    struct outbox_health health;
    uint32_t job = 0;

    while (outbox_health(outbox).dropped_records == 0) {
        put(++job, OUTBOX_SERIES, 1, limit);
        put(job, OUTBOX_FINAL, 1, limit);
        assert_true(outbox_health(outbox).bytes <= limit);
    }
    reopen();
    health = outbox_health(outbox);
    assert_int_equal(health.dropped_series, job);
    assert_int_equal(take() + health.dropped_records, job);
    assert_int_equal(batch.records[batch.nrecords - 1].origin.job_id, job);
}

static void a_backlog_leaves_in_batches_that_the_server_takes(void **state)
{
    for (uint32_t job = 1; job <= 300; job++) {
        put(job, OUTBOX_SERIES, 1, ROOMY);
        put(job, OUTBOX_FINAL, 1, ROOMY);
    }
    assert_in_range(take(), 100, 300);
    assert_int_equal(batch.nseries, 0);
    assert_int_equal(drain(), 600);
}

static void a_full_disk_loses_nothing_and_sends_nothing_twice(void **state)
{
    struct rlimit before, none;
    size_t sent;

    put(1, OUTBOX_FINAL, 1, ROOMY);
    signal(SIGXFSZ, SIG_IGN);
    getrlimit(RLIMIT_FSIZE, &before);
    none = (struct rlimit){0, before.rlim_max};
    setrlimit(RLIMIT_FSIZE, &none);
    put(2, OUTBOX_FINAL, 1, ROOMY);
    put(3, OUTBOX_FINAL, 1, ROOMY);
    sent = drain();
    setrlimit(RLIMIT_FSIZE, &before);
    clearerr(stderr);
    assert_int_equal(sent, 3);
    put(4, OUTBOX_FINAL, 1, ROOMY);
    reopen();
    assert_int_equal(drain(), 1);
}

static void what_waited_in_memory_reaches_the_disk_once_it_has_room(void **state)
{
    struct rlimit before;

    signal(SIGXFSZ, SIG_IGN);
    getrlimit(RLIMIT_FSIZE, &before);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, before.rlim_max});
    put(1, OUTBOX_FINAL, 1, ROOMY);
    put(2, OUTBOX_RUNNING, 1, ROOMY);
    setrlimit(RLIMIT_FSIZE, &before);
    clearerr(stderr);
    put(2, OUTBOX_FINAL, 2, ROOMY);
    assert_int_equal(outbox_health(outbox).items, 2);
    reopen();
    assert_int_equal(drain(), 2);
}

static void overwrite(const char *found, long offset, size_t count)
{
    static char content[1 << 20];
    FILE *file;
    size_t size;

    outbox_close(outbox);
    outbox = NULL;
    assert_non_null(file = fopen(path, "r+"));
    size = fread(content, 1, sizeof content, file);
    fseek(file, (char *)memmem(content, size, found, strlen(found)) - content + offset, SEEK_SET);
    while (count--)
        fputc('"', file);
    fclose(file);
    reopen();
}

#define PAGE 4096
#define NJOBS 50

static size_t load_file(const char *name, char *content, size_t room)
{
    FILE *file = fopen(name, "r");
    size_t size;

    assert_non_null(file);
    assert_true((size = fread(content, 1, room, file)) < room);
    fclose(file);
    return size;
}

static void save_file(const char *name, const char *content, size_t size)
{
    FILE *file = fopen(name, "w");

    assert_non_null(file);
    assert_int_equal(fwrite(content, 1, size, file), size);
    fclose(file);
}

/* Each job has a record and a series. Some earlier ones have been acknowledged. */
static void put_jobs(void)
{
    for (uint32_t id = 1; id <= 10; id++)
        put(1000 + id, OUTBOX_FINAL, 1, ROOMY);
    drain();
    for (uint32_t id = 1; id <= NJOBS; id++) {
        put(id, OUTBOX_FINAL, 1, ROOMY);
        put(id, OUTBOX_SERIES, 1, ROOMY);
    }
}

/* Returns how many records arrive. Each item must arrive once, or be counted. */
static size_t drain_jobs(void)
{
    size_t records = 0, series = 0;
    bool seen[NJOBS + 1] = {0};

    /* The agent does this once the server has refused a batch. */
    outbox_choose(outbox, &(struct outbox_health){0});
    outbox_drop_damaged(outbox);
    for (; take() > 0; outbox_acknowledge(outbox)) {
        for (size_t i = 0; i < batch.nrecords; i++, records++) {
            assert_in_range(batch.records[i].origin.job_id, 1, NJOBS);
            assert_false(seen[batch.records[i].origin.job_id]);
            seen[batch.records[i].origin.job_id] = true;
        }
        series += batch.nseries;
    }
    assert_int_equal(outbox_health(outbox).dropped_records, NJOBS - records);
    assert_int_equal(outbox_health(outbox).dropped_series, NJOBS - series);
    assert_int_equal(outbox_health(outbox).bytes, 0);
    return records;
}

static void whichever_page_is_damaged_the_other_records_arrive_and_the_rest_is_counted(void **state)
{
    static char whole[1 << 20], damaged[1 << 20];
    size_t size, without_checkpoint = 0, lost = 0;

    put_jobs();
    outbox_close(outbox);
    size = load_file(path, whole, sizeof whole);
    srand48(1);
    for (size_t page = 0; page < size / PAGE; page++) {
        size_t records, length;

        memcpy(damaged, whole, size);
        for (size_t i = 0; i < PAGE; i++)
            damaged[page * PAGE + i] = (char)(page % 2 ? lrand48() : 0);
        save_file(path, damaged, size);
        assert_non_null(outbox = outbox_open(path, NULL));
        void *checkpoint = outbox_checkpoint(outbox, &length);

        without_checkpoint += !checkpoint;
        free(checkpoint);
        records = drain_jobs();
        assert_in_range(records, NJOBS - 3, NJOBS);
        lost += NJOBS - records;
        outbox_close(outbox);
    }
    outbox = NULL;
    assert_int_equal(without_checkpoint, 1);
    assert_int_equal(lost, NJOBS);
}

static void what_only_the_log_had_at_a_power_cut_is_rescued_too(void **state)
{
    static char log[4 << 20], file[1 << 20];
    char other[sizeof path + 16];
    size_t log_size, size;

    snprintf(other, sizeof other, "%s-wal", path);
    put_jobs();
    log_size = load_file(other, log, sizeof log);
    size = load_file(path, file, sizeof file);
    outbox_close(outbox);
    /* As a crash leaves them in the middle of the rescue. */
    unlink(path);
    snprintf(other, sizeof other, "%s.damaged", path);
    save_file(other, file, size);
    save_file(strcat(other, "-wal"), log, log_size);
    assert_non_null(outbox = outbox_open(path, NULL));
    assert_int_equal(drain_jobs(), NJOBS);
}

static void damage_while_the_agent_runs_costs_no_more(void **state)
{
    static const char zeros[PAGE];
    static char content[1 << 20];
    const char *record;
    size_t records, size;
    int fd;

    put_jobs();
    reopen();
    assert_true((fd = open(path, O_WRONLY)) >= 0);
    size = load_file(path, content, sizeof content);
    assert_non_null(record = memmem(content, size, "\"state\":", 8));
    assert_int_equal(pwrite(fd, zeros, PAGE, (record - content) / PAGE * PAGE), PAGE);
    close(fd);
    records = drain_jobs();
    assert_in_range(records, NJOBS - 3, NJOBS - 1);
}

static void one_damaged_item_does_not_hold_up_the_rest(void **state)
{
    put(1, OUTBOX_FINAL, 1, ROOMY);
    put(2, OUTBOX_FINAL, 1, ROOMY);
    overwrite("\"job_id\":1,", 2, 3);
    assert_int_equal(outbox_choose(outbox, &(struct outbox_health){0}), 2);
    outbox_drop_damaged(outbox);
    assert_int_equal(drain(), 1);
    assert_int_equal(outbox_health(outbox).dropped_records, 1);
}

static void a_second_agent_cannot_share_the_outbox(void **state)
{
    struct error error;

    reopen();
    assert_null(outbox_open(path, &error));
    assert_non_null(strstr(error.text, "in use"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        outbox_test(items_and_the_checkpoint_stay_until_acknowledged),
        outbox_test(an_acknowledgement_does_not_remove_what_came_meanwhile),
        outbox_test(a_final_record_replaces_a_running_one_but_not_the_reverse),
        outbox_test(a_step_taken_for_dead_does_not_replace_its_final_record),
        outbox_test(a_full_outbox_drops_series_first_and_counts_all),
        outbox_test(a_backlog_leaves_in_batches_that_the_server_takes),
        outbox_test(a_full_disk_loses_nothing_and_sends_nothing_twice),
        outbox_test(what_waited_in_memory_reaches_the_disk_once_it_has_room),
        outbox_test(whichever_page_is_damaged_the_other_records_arrive_and_the_rest_is_counted),
        outbox_test(what_only_the_log_had_at_a_power_cut_is_rescued_too),
        outbox_test(damage_while_the_agent_runs_costs_no_more),
        outbox_test(one_damaged_item_does_not_hold_up_the_rest),
        outbox_test(a_second_agent_cannot_share_the_outbox),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
