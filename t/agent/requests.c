/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "t/unit.h"

#include <string.h>
#include <strings.h>

#include "agent/hooks/request.h"
#include "agent/host/list.h"
#include "agent/jobs/policy.h"

static const char *find_group(const char *name, void *arg)
{
    static const char *const groups[] = {"default", "FLOPS_DP", "MEM"};

    (void)arg;
    for (size_t i = 0; i < sizeof(groups) / sizeof(*groups); i++) {
        if (strcasecmp(name, groups[i]) == 0)
            return groups[i];
    }
    return NULL;
}

static void the_users_wishes_hold_as_far_as_the_admin_allows(void **state)
{
    /* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in the order that reads best */
    static const struct {
        bool enabled, opt_out;
        const char *group, *options;
        struct policy policy;
        int unknown;
    } cases[] = {
        {true, true, "default", "", {"default", false, false}, 0},
        {true, true, "mem", "", {"MEM", false, false}, 0},
        {true, true, "MEM", " flops_dp , Summary", {"FLOPS_DP", false, true}, 0},
        {true, true, "default", "mem,FLOPS_DP", {"MEM,FLOPS_DP", false, false}, 0},
        {true, true, "default", "mem,MEM", {"MEM", false, false}, 0},
        {true, true, "MEM", "../nonsense,summary", {"MEM", false, true}, 1},
        {true, true, "nonsense", "", {"default", false, false}, 1},
        {true, true, "default", "OFF", {"default", true, false}, 0},
        {true, true, "default", "off,MEM", {"MEM", true, false}, 0},
        {true, false, "default", "off", {"default", false, false}, 0},
        {false, false, "MEM", "", {"MEM", true, false, true}, 0},
        {false, true, "default", "off", {"default", true, false, true}, 0},
        {false, true, "default", "on", {"default", false, false}, 0},
        {false, true, "default", "MEM", {"MEM", false, false}, 0},
    };

    (void)state;
    for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
        struct config config = {.jobs_measure = cases[i].enabled,
                                .jobs_opt_out = cases[i].opt_out,
                                .jobs_group = (char *)cases[i].group};
        struct policy policy;

        assert_int_equal(policy_decide(&policy, &config, cases[i].options, find_group, NULL),
                         cases[i].unknown);
        assert_string_equal(policy.groups, cases[i].policy.groups);
        assert_int_equal(policy.off, cases[i].policy.off);
        assert_int_equal(policy.is_unmeasured, cases[i].policy.is_unmeasured);
        assert_int_equal(policy.summary, cases[i].policy.summary);
    }
}

static void a_list_is_taken_whole_or_not_at_all(void **state)
{
    static const char *const bad[] = {"3-1", "1,,2", "-1", "0-4000000000", "1 2", "0x3", "1-", "a"};
    hwloc_bitmap_t set = hwloc_bitmap_alloc();

    (void)state;
    assert_int_equal(list_parse("0-3,8,130-131\n", set), 0);
    assert_int_equal(hwloc_bitmap_weight(set), 7);
    assert_int_equal(hwloc_bitmap_last(set), 131);
    for (size_t i = 0; i < sizeof(bad) / sizeof(*bad); i++) {
        assert_int_equal(list_parse(bad[i], set), -1);
        assert_true(hwloc_bitmap_iszero(set));
    }
    hwloc_bitmap_free(set);
}

static void a_request_of_another_version_is_named_whatever_its_size(void **state)
{
    struct request request = {{PROTOCOL_MAGIC, PROTOCOL_VERSION + 1}, REQUEST_START, .job_id = 1};
    struct error error;

    (void)state;
    assert_int_equal(request_check(&request, 100, &error), -1);
    assert_non_null(strstr(error.text, "install both from one release"));
    request.header.version = PROTOCOL_VERSION;
    assert_int_equal(request_check(&request, 100, &error), -1);
    memset(request.options, 'x', sizeof(request.options));
    assert_int_equal(request_check(&request, sizeof(request), &error), 0);
    assert_int_equal(strlen(request.options), sizeof(request.options) - 1);
    request.job_id = 0;
    assert_int_equal(request_check(&request, sizeof(request), &error), -1);
}

/* A step keeps the plugin that it started with, and the agent may be upgraded before or after. */
static void a_request_may_end_where_the_first_release_did_or_go_on(void **state)
{
    struct request request = {{PROTOCOL_MAGIC, PROTOCOL_VERSION}, REQUEST_STOP, .job_id = 1};

    (void)state;
    assert_int_equal(PROTOCOL_FIRST_REQUEST_SIZE, 6696);
    assert_int_equal(sizeof(struct reply), 1600);
    request.system_time_us = 5;
    assert_int_equal(request_check(&request, sizeof(request) + 100, NULL), 0);
    assert_int_equal(request.system_time_us, 5);
    assert_int_equal(request_check(&request, PROTOCOL_FIRST_REQUEST_SIZE, NULL), 0);
    assert_int_equal(request.system_time_us, 0);
    assert_int_equal(request_check(&request, PROTOCOL_FIRST_REQUEST_SIZE - 1, NULL), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_users_wishes_hold_as_far_as_the_admin_allows),
        cmocka_unit_test(a_list_is_taken_whole_or_not_at_all),
        cmocka_unit_test(a_request_of_another_version_is_named_whatever_its_size),
        cmocka_unit_test(a_request_may_end_where_the_first_release_did_or_go_on),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
