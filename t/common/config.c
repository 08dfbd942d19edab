/* SPDX-License-Identifier: GPL-2.0-or-later */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "t/unit.h"

#include "common/config.h"
#include "common/hostlist.h"

static struct error error;

static struct config *load(const char *text, const char *node)
{
    char path[] = "/tmp/jobmeter-conf.XXXXXX";
    int fd = mkstemp(path);
    struct config *config;

    assert_int_equal(write(fd, text, strlen(text)), strlen(text));
    close(fd);
    config = config_load(path, node, &error);
    unlink(path);
    return config;
}

static void an_empty_file_gives_the_defaults(void **state)
{
    struct config *config = load("", "n1");

    assert_true(config->jobs_measure);
    assert_false(config->counters_msr_writes);
    assert_true(config->agent_sample_interval == 10);
    assert_true(config->agent_outbox_size == 64 << 20);
    assert_string_equal(config->jobs_group, "default");
    config_destroy(config);
}

static void a_file_as_people_save_it_reads_like_a_clean_one(void **state)
{
    static const char *const spellings[] = {
        "[agent]\nsample_interval = 120\nsocket = /run/%n.sock\nenabled = no\n",
        "\xef\xbb\xbf[agent]\r\nsample_interval=120\r\n\r\nsocket=/run/%n.sock\r\nenabled=no",
        "  [ Agent ]  # why\n\tSample_Interval = 2 MIN\n    SOCKET: /run/%n.sock  \n Enabled = "
        "OFF\n",
        "# a Mac's lines\r[agent]\rsample_interval=120\rsocket=/run/%n.sock\renabled=no\r",
        "[agent] ; why\nsample_interval = 120s # why\nsocket = \"/run/%n.sock\"\nenabled = 0 ; x\n",
        "[agent]\n\xc2\xa0sample_interval\xc2\xa0= "
        "'2\xc2\xa0min'\nsocket=/run/%n.sock\xc2\xa0\nenabled=no",
    };

    for (size_t i = 0; i < sizeof spellings / sizeof spellings[0]; i++) {
        struct config *config = load(spellings[i], "n7");

        assert_non_null(config);
        assert_true(config->agent_sample_interval == 120);
        assert_string_equal(config->agent_socket, "/run/n7.sock");
        assert_false(config->agent_enabled);
        config_destroy(config);
    }
}

static void a_node_overrides_a_partition_which_overrides_the_rest(void **state)
{
    const char *text = "[node gpu[01-04],a-very-long-name-for-a-host[1-9],another-such-name[1-9]]\n"
                       "group = ENERGY\nstatic_power = 80\nenabled = no\n"
                       "[partition debug]\ngroup = MEM\nmeasure = no\n"
                       "[jobs]\ngroup = FLOPS_DP\nsummary = yes\n";
    struct config *named = load(text, "gpu03"), *other = load(text, "gpu3");

    assert_string_equal(named->jobs_group, "ENERGY");
    assert_true(named->agent_static_power == 80);
    assert_true(!named->agent_enabled && other->agent_enabled);
    assert_string_equal(config_for_partition(named, "debug")->jobs_group, "ENERGY");
    assert_false(config_for_partition(named, "debug")->jobs_measure);
    assert_string_equal(config_for_partition(other, "debug")->jobs_group, "MEM");
    assert_true(config_for_partition(other, "debug")->jobs_summary);
    assert_string_equal(config_for_partition(other, "main")->jobs_group, "FLOPS_DP");
    assert_true(other->agent_static_power == 0);
    config_destroy(named);
    config_destroy(other);
}

static void a_fault_is_named_with_its_line(void **state)
{
    static const char *const cases[][2] = {
        {"[agnet]\n", ":1: unknown section [agnet]"},
        {"[agent\n", ":1: the section's name lacks"},
        {"\n[agent]\nsocet = x\n", ":3: unknown key \"socet\"; this section takes: enabled socket"},
        {"[agent]\nlisten = x\n", ":2: listen belongs under [server]"},
        {"server = x\n", ":1: server belongs under [cluster]"},
        {"[agent]\nsocket\n", ":2: expected \"key = value\""},
        {"[agent]\nenabled = maybe\n", ":2: enabled: \"maybe\" is neither yes nor no"},
        {"[agent]\nsample_interval = 0\n", ":2: sample_interval: \"0\" is not a time"},
        {"[agent]\nsample_interval = nan\n", ":2: sample_interval: \"nan\" is not a time"},
        {"[agent]\nstatic_power = 1,5\n", ":2: static_power: \"1,5\" is not a number"},
        {"[jobs]\ngroup = a\n[jobs]\ngroup = b\n", ":4: group is already set to \"a\""},
        {"[node n[4-1]]\n", ":1: \"n[4-1]\" is not a host list"},
        {"[node \"gpu7\"]\n", ":1: write [node \"gpu7\"] without quotes"},
        {"[partition p]\nenabled = no\n", "under [agent]; this section takes: measure group"},
        {"[node other]\nmsr_writes = 2\n", ":2: msr_writes:"},
        {"[partition p]\nsocket = x\n", ":2: socket belongs under [agent]"},
    };

    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        assert_null(load(cases[i][0], "n1"));
        if (!strstr(error.text, cases[i][1]))
            assert_string_equal(error.text, cases[i][1]);
    }
}

static void a_long_value_is_refused_and_not_cut(void **state)
{
    char text[600];

    snprintf(text, sizeof text, "# %0250d\n[agent]\nsocket = %0250d\n", 0, 0);
    assert_null(load(text, "n1"));
    assert_non_null(strstr(error.text, ":3: the setting is longer than"));
}

static void a_comment_may_be_of_any_length(void **state)
{
    char text[6000];

    snprintf(text, sizeof text, "# %02000d\n[jobs]\ngroup = MEM # %02000d\nsummary = yes\n", 0, 0);
    struct config *config = load(text, "n1");

    assert_non_null(config);
    assert_string_equal(config->jobs_group, "MEM");
    assert_true(config->jobs_summary);
    config_destroy(config);
}

static void a_section_may_be_that_of_several_partitions(void **state)
{
    struct config *config =
        load("[partition debug, short]\nmeasure = no\n[partition short]\ngroup = MEM\n", "n1");

    assert_false(config_for_partition(config, "debug")->jobs_measure);
    assert_false(config_for_partition(config, "short")->jobs_measure);
    assert_true(config_for_partition(config, "long")->jobs_measure);
    assert_string_equal(config_for_partition(config, "short")->jobs_group, "MEM");
    assert_string_equal(config_for_partition(config, "debug")->jobs_group, "default");
    config_destroy(config);
}

static void an_outbox_that_could_hold_nothing_keeps_the_default_size(void **state)
{
    struct config *config = load("[agent]\noutbox_size = 64\n", "n1");

    assert_true(config->agent_outbox_size == 64 << 20);
    config_destroy(config);
}

static void a_named_file_must_exist(void **state)
{
    assert_null(config_load("/nonexistent/jobmeter.conf", NULL, &error));
    assert_non_null(strstr(error.text, "/nonexistent/jobmeter.conf: No such file"));
}

static int print_host(const char *host, void *out)
{
    return fprintf(out, "%s ", host) < 0;
}

static void a_host_list_expands_as_slurm_does(void **state)
{
    char hosts[200];
    FILE *out = fmemopen(hosts, sizeof hosts, "w");

    assert_int_equal(hostlist_each("a, n[08-10,7],r[1-2]c[1,3]x", print_host, out), 0);
    fclose(out);
    assert_string_equal(hosts, "a n08 n09 n10 n7 r1c1x r1c3x r2c1x r2c3x ");
}

static const char *rename_n5(const char *host, void *arg)
{
    return strcmp(host, "n5") == 0 ? "(gone)" : NULL;
}

static void a_renamed_host_splits_its_range(void **state)
{
    static const char *const cases[][2] = {
        {"n5", "(gone)"},
        {"n[4-6]", "n4,(gone),n6"},
        {"n[1-12,20]", "n[1-4],(gone),n[6-12,20]"},
        {"a,n[08-10,7],m1,n[05,5],7", "a,n[08-10,7],m1,n05,(gone),7"},
        {"r[1-2]c[1-3],x[1-2]y", "r1c[1-3],r2c[1-3],x1y,x2y"},
    };

    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        char *list = hostlist_rename(cases[i][0], rename_n5, NULL);

        assert_string_equal(list, cases[i][1]);
        free(list);
    }
    assert_null(hostlist_rename("n[1-", rename_n5, NULL));
}

static void a_bad_or_huge_host_list_is_refused(void **state)
{
    static const char *const lists[] = {"n[",
                                        "n]",
                                        "n[]",
                                        "n[1-]",
                                        "n[a]",
                                        "n[1,]",
                                        "n[[1]]",
                                        "n[0-99999999999]",
                                        "n[1-2000][1-2000]"};

    for (size_t i = 0; i < sizeof lists / sizeof lists[0]; i++)
        assert_int_equal(hostlist_each(lists[i], NULL, NULL), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_empty_file_gives_the_defaults),
        cmocka_unit_test(a_file_as_people_save_it_reads_like_a_clean_one),
        cmocka_unit_test(a_node_overrides_a_partition_which_overrides_the_rest),
        cmocka_unit_test(a_fault_is_named_with_its_line),
        cmocka_unit_test(a_long_value_is_refused_and_not_cut),
        cmocka_unit_test(a_comment_may_be_of_any_length),
        cmocka_unit_test(a_section_may_be_that_of_several_partitions),
        cmocka_unit_test(an_outbox_that_could_hold_nothing_keeps_the_default_size),
        cmocka_unit_test(a_named_file_must_exist),
        cmocka_unit_test(a_host_list_expands_as_slurm_does),
        cmocka_unit_test(a_renamed_host_splits_its_range),
        cmocka_unit_test(a_bad_or_huge_host_list_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
