/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "t/unit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/model/judgement.h"

#define SECONDS 100
#define assert_near(value, expected) assert_true(fabs((value) - (expected)) <= 1e-9 * (expected))

/* Two sockets of 32 cores; a socket moves 160 GB/s. */
static const struct peaks peaks = {80e9, 160e9, 5e9, 32, 2, true, 1};

/* What each of a job's cores does in a second; others is for the whole job. */
struct work {
    double cores, busy, ipc, flops, scalar_share, bytes, others;
};

static const struct work dgemm = {64, 1, 3, 70e9, 0, 0.3e9, 0};
static const struct work stream = {64, 1, 0.3, 0.4e9, 0, 4.5e9, 0};
static const struct work healthy = {64, 0.98, 2, 12e9, 0.05, 1e9, 0};
static const struct work idle = {64, 0.02, 1, 0, 0, 1e6, 0};
static const struct work scalar = {64, 1, 2, 2e9, 0.99, 0.1e9, 0};

static struct row row;
static struct node_facts node_facts;
static struct metrics *metrics;
static struct figures figures;
static struct error error;

static void compute(void)
{
    figures_of_row(&figures, metrics, &row, &node_facts, 0);
}

static const char *text_of(const char *name)
{
    static struct cell cell;
    figures_format(&figures, metrics_get(metrics, name), &cell, NULL);
    return cell.text;
}

static void set(enum quantity quantity, double rate)
{
    row.amounts[quantity] = amount_of(rate * SECONDS, QUALITY_MEASURED);
}

static void measure(struct work work)
{
    row_init(&row, ROW_JOB);
    row.elapsed = SECONDS;
    row.nnodes = 1;
    row.cpus = (int64_t)work.cores;
    node_facts = (struct node_facts){1, peaks};
    for (int q = 0; q < NQUANTITIES; q++)
        row.amounts[q] = amount_unavailable("no such event");
    set(Q_CORE_TIME, work.cores);
    set(Q_CPU_TIME, work.cores * work.busy);
    set(Q_SYSTEM_TIME, 0);
    set(Q_IO_STALL_TIME, 0);
    set(Q_CPU_WAIT_TIME, 0);
    set(Q_MAX_THREAD_TIME, work.busy);
    set(Q_CYCLES, work.cores * work.busy * 2.5e9);
    set(Q_INSTRUCTIONS, work.cores * work.busy * 2.5e9 * work.ipc);
    set(Q_FLOPS, work.cores * work.flops);
    set(Q_FLOPS_SCALAR, work.cores * work.flops * work.scalar_share);
    set(Q_MEM_BYTES, work.cores * work.bytes);
    set(Q_MEM_OTHERS_BYTES, work.others);
    compute();
}

static struct rules *parse(const char *text)
{
    FILE *file = fmemopen((char *)text, strlen(text), "r");
    assert_non_null(file);
    struct rules *rules = rules_read(file, "site.ini", metrics, &error);
    fclose(file);
    return rules;
}

/* The verdicts joined by "+", or why there are none. */
static const char *judged_by(const char *text)
{
    static char names[VERDICT_TEXT_SIZE];
    struct rules *rules = parse(text);
    struct verdict verdict;
    assert_non_null(rules);
    verdict_judge(&verdict, rules, &figures);
    names[0] = '\0';
    for (size_t i = 0; i < verdict.nfindings; i++)
        format_append(names, sizeof(names), "%s%s", i ? "+" : "", verdict.findings[i]->name);
    if (verdict.nfindings == 0)
        verdict_why_none(names, &verdict);
    free(rules);
    return names;
}

static const char *verdict_on(struct work work)
{
    measure(work);
    return judged_by(rules_shipped());
}

static const char *verdict_on_row(void)
{
    compute();
    return judged_by(rules_shipped());
}

static void each_kind_of_job_gets_its_verdict_and_no_other(void **state)
{
    assert_string_equal(verdict_on(dgemm), "compute-bound");
    assert_string_equal(verdict_on(stream), "bandwidth-bound");
    assert_string_equal(verdict_on(idle), "idle cores");
    assert_string_equal(verdict_on(scalar), "not vectorised");
    assert_string_equal(verdict_on(healthy), "Nothing stands out.");
}

static void a_job_that_waits_is_told_what_for(void **state)
{
    measure((struct work){1, 0.03, 1, 0, 0, 1e6, 0});
    set(Q_IO_STALL_TIME, 0.9);
    set(Q_SYSTEM_TIME, 0.028);
    assert_string_equal(verdict_on_row(), "waiting for I/O");
    measure(healthy);
    set(Q_IO_STALL_TIME, 64 * 0.9); /* one thread writes while the others work */
    assert_string_equal(verdict_on_row(), "Nothing stands out.");
    set(Q_SYSTEM_TIME, 64 * 0.7);
    assert_string_equal(verdict_on_row(), "waiting in the kernel");
    measure(healthy);
    set(Q_CPU_WAIT_TIME, 3 * 64);
    assert_string_equal(verdict_on_row(), "more threads than cores");
}

static void the_busiest_thread_tells_one_core_from_uneven_and_from_idle_cores(void **state)
{
    measure((struct work){8, 1.0 / 8, 2, 0, 0, 1e6, 0});
    assert_string_equal(verdict_on_row(), "idle cores");
    set(Q_MAX_THREAD_TIME, 1);
    assert_string_equal(verdict_on_row(), "one core of many");
    measure((struct work){8, 0.6, 2, 0, 0, 1e6, 0});
    assert_string_equal(verdict_on_row(), "Nothing stands out.");
    set(Q_MAX_THREAD_TIME, 1);
    assert_string_equal(verdict_on_row(), "uneven cores");
}

static void rules_name_the_request_and_the_end(void **state)
{
    measure(dgemm);
    row.job_id = 7;
    row.state = "COMPLETED";
    row.alloc_mem = 2 * 61440;
    row.nnodes = 2;
    row.timelimit = 2880;
    row.amounts[Q_MEMORY_PEAK] = amount_of(6.0 * (1 << 30), QUALITY_MEASURED);
    assert_string_equal(verdict_on_row(), "compute-bound+too much memory+too much time");
    assert_near(figures_number(&figures, "mem_eff"), 0.1);
    assert_near(figures_number(&figures, "time_eff"), SECONDS / 172800.0);
    assert_string_equal(text_of("verdict"), "compute-bound");
    row.timelimit = 365L * 24 * 60;
    assert_string_equal(verdict_on_row(), "compute-bound+too much memory");
    row.timelimit = 2880;
    row.state = "TIMEOUT";
    assert_string_equal(verdict_on_row(), "timed out+compute-bound");
    row.state = "COMPLETED";
    row.amounts[Q_OOM_KILLS] = amount_of(1, QUALITY_MEASURED);
    assert_string_equal(verdict_on_row(), "out of memory+compute-bound");
    row.alloc_mem = 0;
    assert_string_equal(verdict_on_row(), "out of memory+compute-bound");
    assert_true(figures_get(&figures, "mem_eff").does_not_apply);
}

static void only_memory_that_never_levels_off_grows_without_end(void **state)
{
    double leak[20], ramp[20], jump[20], small[20];
    for (int i = 0; i < 20; i++) {
        leak[i] = i == 19 ? 1e6 : i == 5 ? NAN : 1e8 * (i + 1);
        ramp[i] = 1e8 * fmin(i, 9);
        jump[i] = i < 17 ? 1e8 : 1e9;
        small[i] = 1e5 * i;
    }
    assert_true(fabs(growth_without_end(leak, 20, 200) - 1e7) < 1e6);
    assert_true(growth_without_end(ramp, 20, 200) == 0);
    assert_true(growth_without_end(jump, 20, 200) == 0);
    assert_true(growth_without_end(small, 20, 200) == 0);
}

static void a_neighbour_is_noisy_only_for_a_job_that_needs_memory(void **state)
{
    assert_string_equal(verdict_on((struct work){8, 1, 0.2, 0.1e9, 0, 1.5e9, 140e9}),
                        "noisy neighbour");
    assert_string_equal(verdict_on((struct work){8, 1, 3, 70e9, 0, 0.6e9, 140e9}), "compute-bound");
    assert_string_equal(verdict_on((struct work){8, 1, 2, 12e9, 0, 1e9, 20e9}),
                        "Nothing stands out.");
}

static void a_few_cores_are_bandwidth_bound_only_at_their_own_limit(void **state)
{
    assert_string_equal(verdict_on((struct work){1, 1, 2, 8e9, 0, 3e9, 0}), "Nothing stands out.");
    assert_string_equal(verdict_on((struct work){1, 1, 1.1, 1e9, 0, 11e9, 0}), "bandwidth-bound");
    measure((struct work){16, 1, 0.35, 1e9, 0, 11e9, 0});
    node_facts.peaks = (struct peaks){NAN, NAN, NAN, 16, 2, false, 1};
    assert_string_equal(judged_by(rules_shipped()), "bandwidth-bound");
}

static void integer_work_and_gpu_jobs_are_not_blamed(void **state)
{
    assert_string_equal(verdict_on((struct work){64, 1, 2, 1e6, 1, 1e8, 0}), "Nothing stands out.");
    measure(idle);
    for (bit_set left = GPU_QUANTITIES; left; left &= left - 1)
        row.amounts[first_bit(left)] = amount_not_applicable("this is about the CPUs");
    row.gpus = 1;
    assert_string_equal(verdict_on_row(), "Nothing stands out.");
    row.gpus = 0;
    set(Q_ENERGY_GPU, 300);
    assert_string_equal(verdict_on_row(), "Nothing stands out.");
}

static void partial_or_missing_numbers_give_no_verdict_and_say_why(void **state)
{
    measure(dgemm);
    amount_weaken(&row.amounts[Q_FLOPS], QUALITY_PARTIAL, "the job ran a profiler");
    assert_non_null(strstr(verdict_on_row(), "Not checked: compute-bound"));
    assert_non_null(strstr(verdict_on_row(), "partial: the job ran a profiler"));
    measure(idle);
    for (int q = 0; q < NQUANTITIES; q++)
        if (quantities[q].scope == SCOPE_CPU || quantities[q].scope == SCOPE_SOCKET)
            row.amounts[q] = amount_unavailable("no PMU");
    assert_string_equal(verdict_on_row(), "idle cores");
    assert_near(figures_number(&figures, "busy_share"), 0.02);
    assert_true(isnan(figures_number(&figures, "flop_rate")) &&
                isnan(figures_number(&figures, "socket_load")));
}

/* A job that computes beside one that streams is given as much traffic as that. */
static void counts_that_were_split_by_time_give_no_verdict(void **state)
{
    measure(stream);
    amount_weaken(&row.amounts[Q_MEM_BYTES], QUALITY_APPORTIONED, NULL);
    assert_string_equal(verdict_on_row(), "bandwidth-bound");
    amount_weaken(&row.amounts[Q_MEM_BYTES], QUALITY_ESTIMATED, NULL);
    assert_non_null(strstr(verdict_on_row(), "Not checked: noisy neighbour, bandwidth-bound"));
    assert_non_null(strstr(verdict_on_row(), "estimated: split with other work by time"));
    measure(dgemm);
    amount_weaken(&row.amounts[Q_MEM_BYTES], QUALITY_ESTIMATED, NULL);
    assert_string_equal(verdict_on_row(), "compute-bound");
    amount_weaken(&row.amounts[Q_FLOPS], QUALITY_ESTIMATED, NULL);
    assert_non_null(strstr(verdict_on_row(), "Not checked: compute-bound"));
}

static void a_quotient_of_unlike_parts_of_a_job_is_withheld(void **state)
{
    measure(healthy);
    amount_weaken(&row.amounts[Q_CYCLES], QUALITY_PARTIAL, "the job ran a profiler");
    row.amounts[Q_CYCLES].coverage = 0.5;
    verdict_on_row();
    assert_true(isnan(figures_number(&figures, "clock")) && isnan(figures_number(&figures, "ipc")));
    assert_string_equal(figures_get(&figures, "clock").reason, "the job ran a profiler");
}

/* Two threads that are each busy for 60% of the time may have left their core idle for 40%. */
static void a_core_that_counts_as_one_cpu_is_proven_busy_only_by_both_its_threads(void **state)
{
    const struct {
        double cpu_time;
        const char *cpu_eff;
    } cases[] = {{50, "50%"}, {100, "100%"}, {120, "100%^"}, {200, "100%"}};

    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        measure((struct work){1, cases[i].cpu_time / SECONDS, 2, 0, 0, 1e6, 0});
        row.cpu_seconds = row.core_seconds = SECONDS;
        row.smt_seconds = fmax(0, cases[i].cpu_time - SECONDS);
        compute();
        assert_string_equal(text_of("cpu_eff"), cases[i].cpu_eff);
    }
}

static void each_precision_is_held_against_its_own_peak(void **state)
{
    measure((struct work){16, 1, 3, 60e9, 0, 1e9, 0});
    assert_near(figures_number(&figures, "flop_share"), 0.75);
    set(Q_FLOPS_DP, 16 * 20e9);
    set(Q_FLOPS_SP, 16 * 40e9);
    verdict_on_row();
    assert_near(figures_number(&figures, "flop_share"), 0.5);
    assert_near(figures_number(&figures, "peak_dp"), 16 * 80e9);
    measure((struct work){16, 2, 3, 120e9, 0, 1e9, 0});
    assert_near(figures_number(&figures, "flop_share"), 0.75);
    assert_near(figures_number(&figures, "busy_share"), 1);
}

/* As the groups FLOPS_DP and FLOPS_SP do. */
static void count_one_precision(enum quantity precision)
{
    row.amounts[precision] = row.amounts[Q_FLOPS];
    row.amounts[Q_FLOPS] = row.amounts[Q_FLOPS_SCALAR] = amount_unavailable("not in the group");
}

static void one_precision_is_enough_to_be_compute_bound_but_is_never_all_flop(void **state)
{
    measure(dgemm);
    count_one_precision(Q_FLOPS_DP);
    assert_string_equal(verdict_on_row(), "compute-bound");
    assert_near(figures_number(&figures, "dp_share"), 70.0 / 80);
    assert_true(isnan(figures_number(&figures, "flop_rate")) &&
                isnan(figures_number(&figures, "flop_share")));
    measure(dgemm);
    count_one_precision(Q_FLOPS_SP);
    assert_non_null(strstr(verdict_on_row(), "Not checked: compute-bound"));
    row.amounts[Q_FLOPS_SP].value *= 2;
    assert_string_equal(verdict_on_row(), "compute-bound");
}

static void what_does_not_apply_fails_a_condition_and_needs_no_excuse(void **state)
{
    static const char rule[] = "[a]\nwhen = energy_gpu < 5\nevidence = x\n";
    measure(healthy);
    assert_non_null(strstr(judged_by(rule), "Not checked: a"));
    row.amounts[Q_ENERGY_GPU] = amount_not_applicable("no GPU");
    assert_string_equal(judged_by(rule), "Nothing stands out.");
    assert_string_equal(judged_by("[a]\nwhen = no energy_gpu and ipc\nevidence = x\n"), "a");
    assert_string_equal(judged_by("[a]\nwhen = no ipc\nevidence = x\n"), "Nothing stands out.");
}

static void every_row_of_the_table_of_metrics_can_be_worked_out(void **state)
{
    measure(healthy);
    assert_int_equal(metrics_load_groups(metrics, NULL), 0);
    for (const struct metric *metric = NULL; (metric = metrics_next(metrics, metric));) {
        struct amount amount = figures_read(&figures, metric, NULL);
        if (!*metric->help || (amount.reason && strstr(amount.reason, "formula")))
            fail_msg("%s: %s", metric->name, amount.reason);
        for (size_t i = 0; i < metric->ninputs; i++)
            if (!metrics_get(metrics, metric->inputs[i]->name))
                fail_msg("%s uses the unknown %s", metric->name, metric->inputs[i]->name);
    }
}

/* Four like nodes, but for one quantity of the third. */
static const char *verdict_on_nodes(enum quantity odd, double factor, size_t odd_kind)
{
    static struct job_nodes nodes;
    struct work work = healthy;

    work.busy = 0.6;
    nodes = (struct job_nodes){.items = nodes.items};
    for (size_t n = 0; n < 4; n++) {
        measure(work);
        if (odd == Q_FLOPS_DP)
            count_one_precision(Q_FLOPS_DP);
        row.amounts[odd].value *= n == 2 ? factor : 1;
        row.amounts[Q_CYCLES].value *= n == 2 && odd == Q_CPU_TIME ? factor : 1;
        row.node = (const char *[]){"n1", "n2", "n3", "n4"}[n];
        row.cpu_model = n == 2 && odd_kind ? "older" : "newer";
        assert_int_equal(job_nodes_add(&row, &nodes, NULL), 0);
    }
    assert_int_equal(job_nodes_compare(&nodes, metrics, NULL), 0);
    node_facts = nodes.facts;
    node_facts.peaks = peaks;
    row.nnodes = 4;
    return verdict_on_row();
}

static void a_slow_node_is_told_from_an_imbalance_and_from_an_older_cpu(void **state)
{
    assert_string_equal(verdict_on_nodes(Q_FLOPS, 1, 0), "Nothing stands out.");
    assert_string_equal(verdict_on_nodes(Q_FLOPS, 2, 0), "imbalanced");
    assert_near(figures_number(&figures, "flop_imbalance"), 1 - 1.25 / 2);
    assert_string_equal(text_of("most_flop_node"), "n3");
    assert_string_equal(verdict_on_nodes(Q_FLOPS_DP, 2, 0), "imbalanced");
    assert_string_equal(text_of("flop_imbalance"), "38%^");
    assert_string_equal(verdict_on_nodes(Q_CYCLES, 0.7, 0), "slow node");
    assert_near(figures_number(&figures, "slowest_share"), 0.7);
    assert_string_equal(text_of("slowest_node"), "n3");
    assert_string_equal(verdict_on_nodes(Q_CPU_TIME, 1.6, 0), "slow node");
    assert_string_equal(verdict_on_nodes(Q_CYCLES, 0.7, 1), "Nothing stands out.");
}

static void rules_as_people_save_them_mean_the_same(void **state)
{
    measure(stream);
    assert_string_equal(judged_by("\xef\xbb\xbf[ Busy ]\r\n  WHEN=Bandwidth>=288 g AND IPC<.5 \r\n"
                                  "\r\nEvidence = { IPC }\r\n[other]\r\nUnless = BUSY ,\r\n"
                                  "when = ipc\r\nevidence = x"),
                        "Busy");
    assert_string_equal(judged_by("[a]\nwhen = bandwidth > 288G\nevidence = x\n"),
                        "Nothing stands out.");
    figures.seconds = 700;
    assert_string_equal(
        judged_by("[a]\nwhen = elapsed > 10m and elapsed < 0.2 H and elapsed > 0 and ipc\n"
                  "evidence = x\n"),
        "a");
    assert_non_null(strstr(judged_by("[a]\nwhen = ipc\nevidence = {power}\n"), "Not checked: a"));
}

static void a_bad_rule_names_its_line_and_the_fix(void **state)
{
    static const char *const cases[][2] = {
        {"[a]\nwhen = bandwith > 1\n",
         "site.ini:2: unknown figure 'bandwith'; the nearest is 'bandwidth'"},
        {"[a]\nwhen = busy_share < 50\n", "write 50%"},
        {"[a]\nwhen = ipc < 1 or ipc > 2\n", "add another 'when' line"},
        {"[a]\nwhen = gpus != 0\n", "compares by <, <=, =, >= or >"},
        {"[a]\nwhen = elapsed > 2k\n", "\"2k\" is not a time"},
        {"[a]\nwhen = ipc < nan\n", "compare ipc with a number"},
        {"[a]\nwhen = ipc < 1 and\n", "expected a condition"},
        {"[a]\nwhen = slowest_node = 1\n", "is a name"},
        {"[a]\nevidence = {ipc\n", "lacks its closing"},
        {"[a]\nadvice = {clok}\n", "the nearest is 'clock'"},
        {"[a]\nwhen = verdict\n", "cannot rest on the verdict"},
        {"[a]\nunless = b\n", "no such rule stands above"},
        {"[a]\nwhen = ipc\n", "needs a line 'evidence"},
        {"# nothing\n", "site.ini holds no rule"},
        {"when = ipc\n", "site.ini:1: start each rule"},
    };
    for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
        assert_null(parse(cases[i][0]));
        if (!strstr(error.text, cases[i][1]))
            fail_msg("%s", error.text);
    }
}

/* A series of 10 s points that does 5 FLOP a second, but for a gap at one point. */
static void add_series(struct timeline *timeline, int start_s, int points, int gap)
{
    struct series series = {0};
    for (int i = 0; i < points; i++) {
        series_append(&series, 10000L * (i + 1), false);
        series_put(&series, Q_CPU_TIME, NULL, 10, 1);
        if (gap >= -1 && i != gap)
            series_put(&series, Q_FLOPS, NULL, 50, 1);
    }
    timeline_add(timeline, &series, 1000L * start_s);
    series_release(&series);
}

static void a_timeline_sums_nodes_and_leaves_a_gap_rather_than_a_dip(void **state)
{
    static struct timeline timeline;
    double rates[6];
    timeline_init(&timeline, 6, 0, 60000);
    add_series(&timeline, 0, 6, 1);
    timeline_end_node(&timeline, INT64_MAX);
    add_series(&timeline, 20, 2, -1);
    timeline_end_node(&timeline, INT64_MAX);
    add_series(&timeline, 0, 5, -1);
    timeline_end_node(&timeline, 50000);
    assert_near(timeline_read(&timeline, Q_FLOPS, rates), 15);
    assert_near(rates[0], 10);
    assert_near(rates[4], 10);
    assert_true(isnan(rates[1]) && isnan(rates[5]));
    assert_true(isnan(timeline_read(&timeline, Q_ENERGY, rates)));
}

static void two_series_of_one_node_are_one_node_even_if_one_lacks_a_track(void **state)
{
    static struct timeline timeline;
    double rates[3];
    timeline_init(&timeline, 3, 0, 60000);
    add_series(&timeline, 0, 3, -1);
    add_series(&timeline, 30, 3, -2);
    timeline_end_node(&timeline, INT64_MAX);
    assert_near(timeline_read(&timeline, Q_CPU_TIME, rates), 1);
    assert_int_equal(timeline.tracks[Q_CPU_TIME].nnodes, 1);
    assert_near(timeline_read(&timeline, Q_FLOPS, rates), 5);
    assert_true(isnan(rates[1]) && isnan(rates[2]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_of_job_gets_its_verdict_and_no_other),
        cmocka_unit_test(a_job_that_waits_is_told_what_for),
        cmocka_unit_test(the_busiest_thread_tells_one_core_from_uneven_and_from_idle_cores),
        cmocka_unit_test(rules_name_the_request_and_the_end),
        cmocka_unit_test(only_memory_that_never_levels_off_grows_without_end),
        cmocka_unit_test(a_neighbour_is_noisy_only_for_a_job_that_needs_memory),
        cmocka_unit_test(a_few_cores_are_bandwidth_bound_only_at_their_own_limit),
        cmocka_unit_test(integer_work_and_gpu_jobs_are_not_blamed),
        cmocka_unit_test(partial_or_missing_numbers_give_no_verdict_and_say_why),
        cmocka_unit_test(counts_that_were_split_by_time_give_no_verdict),
        cmocka_unit_test(a_quotient_of_unlike_parts_of_a_job_is_withheld),
        cmocka_unit_test(a_core_that_counts_as_one_cpu_is_proven_busy_only_by_both_its_threads),
        cmocka_unit_test(each_precision_is_held_against_its_own_peak),
        cmocka_unit_test(one_precision_is_enough_to_be_compute_bound_but_is_never_all_flop),
        cmocka_unit_test(what_does_not_apply_fails_a_condition_and_needs_no_excuse),
        cmocka_unit_test(every_row_of_the_table_of_metrics_can_be_worked_out),
        cmocka_unit_test(a_slow_node_is_told_from_an_imbalance_and_from_an_older_cpu),
        cmocka_unit_test(rules_as_people_save_them_mean_the_same),
        cmocka_unit_test(a_bad_rule_names_its_line_and_the_fix),
        cmocka_unit_test(a_timeline_sums_nodes_and_leaves_a_gap_rather_than_a_dip),
        cmocka_unit_test(two_series_of_one_node_are_one_node_even_if_one_lacks_a_track),
    };
    metrics = metrics_create(NULL, 0, NULL);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
