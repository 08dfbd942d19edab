/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Every event that an arch file uses, against the vendors' tables. vendor-events.tsv has a row for
 * each: the arch, the vendor's name, its fields, the counters that it can use, and its source. The
 * rows are transcribed from those sources, and the list of meanings below is model-written. */
#include "t/counters/rig.h"

#include <stdio.h>
#include <stdlib.h>

#include "libcounters/files/arch.h"
#include "libcounters/files/formula.h"

#define FP "FP_ARITH_INST_RETIRED."
#define OPS                                                                                        \
    "fp_ret_sse_avx_ops.add_sub_flops|fp_ret_sse_avx_ops.mult_flops|"                              \
    "fp_ret_sse_avx_ops.div_flops|fp_ret_sse_avx_ops.mac_flops"

/* What an event is meant to be, where that is not its own name. "a|b" is one counter with the bits
 * of both, "a b" are two that are added, and a final * stands for any number. The first meaning
 * whose names the vendor has for the CPU is taken. */
static const char *const meanings[][2] = {
    {"INST_RETIRED", "INST_RETIRED.ANY_P"},
    {"CPU_CLK_UNHALTED", "CPU_CLK_UNHALTED.THREAD_P"},
    {"REF_TSC", "CPU_CLK_UNHALTED.REF_TSC"},
    {"BR_INST_RETIRED", "BR_INST_RETIRED.ALL_BRANCHES"},
    {"BR_MISP_RETIRED", "BR_MISP_RETIRED.ALL_BRANCHES"},
    {"L1D_WRITEBACKS", "L2_TRANS.L1D_WB"},
    {"L2_WRITEBACKS", "L2_TRANS.L2_WB"},
    {"L2_LINES_IN", "L2_LINES_IN.ALL"},
    {"FP_SCALAR", FP "SCALAR_DOUBLE|" FP "SCALAR_SINGLE"},
    {"FP_SCALAR_DP", FP "SCALAR_DOUBLE"},
    {"FP_SCALAR_SP", FP "SCALAR_SINGLE"},
    {"FP_128_DP", FP "128B_PACKED_DOUBLE"},
    {"FP_128_SP", FP "128B_PACKED_SINGLE"},
    {"FP_256_DP", FP "256B_PACKED_DOUBLE"},
    {"FP_256_SP", FP "256B_PACKED_SINGLE"},
    {"FP_512_DP", FP "512B_PACKED_DOUBLE"},
    {"FP_512_SP", FP "512B_PACKED_SINGLE"},
    {"FP_4_FLOPS", FP "128B_PACKED_SINGLE|" FP "256B_PACKED_DOUBLE"},
    {"FP_8_FLOPS", FP "256B_PACKED_SINGLE|" FP "512B_PACKED_DOUBLE"},
    {"FP_HALF", "FP_ARITH_INST_RETIRED2.SCALAR|FP_ARITH_INST_RETIRED2.VECTOR"},
    {"CAS_READ", "UNC_M_CAS_COUNT_SCH0.RD UNC_M_CAS_COUNT_SCH1.RD"},
    {"CAS_READ", "UNC_M_CAS_COUNT.RD"},
    {"CAS_READ", "umc_cas_cmd.rd"},
    {"CAS_WRITE", "UNC_M_CAS_COUNT_SCH0.WR UNC_M_CAS_COUNT_SCH1.WR"},
    {"CAS_WRITE", "UNC_M_CAS_COUNT.WR"},
    {"CAS_WRITE", "umc_cas_cmd.wr"},
    {"HBM_READ", "UNC_MCHBM_CAS_COUNT.RD"},
    {"HBM_WRITE", "UNC_MCHBM_CAS_COUNT.WR"},
    {"RETIRED_INSTRUCTIONS", "ex_ret_instr"},
    {"CYCLES_NOT_IN_HALT", "ls_not_halted_cyc"},
    {"RETIRED_BRANCHES", "ex_ret_brn"},
    {"RETIRED_BRANCH_MISSES", "ex_ret_brn_misp"},
    {"RETIRED_OPS", "ex_ret_ops"},
    {"SLOTS_FRONTEND", "de_no_dispatch_per_slot.no_ops_from_frontend"},
    {"SLOTS_BACKEND", "de_no_dispatch_per_slot.backend_stalls"},
    {"SLOTS_OF_SIBLING", "de_no_dispatch_per_slot.smt_contention"},
    {"P0_CYCLES", "ls_not_halted_p0_cyc.p0_freq_cyc"},
    {"RETIRED_FLOPS", OPS "|fp_ret_sse_avx_ops.bfloat_mac_flops"},
    {"RETIRED_FLOPS", OPS},
    {"FLOPS_SCALAR_SP", OPS "|fp_ret_sse_avx_ops.scalar_single_flops"},
    {"FLOPS_PACKED_SP", OPS "|fp_ret_sse_avx_ops.packed_single_flops"},
    {"FLOPS_SCALAR_DP", OPS "|fp_ret_sse_avx_ops.scalar_double_flops"},
    {"FLOPS_PACKED_DP", OPS "|fp_ret_sse_avx_ops.packed_double_flops"},
    {"L2_DATA_REQUESTS", "l2_request_g1.all_dc"},
    {"L2_DATA_REQUESTS", "l2_request_g1.dc_all"},
    {"L2_DATA_REQUESTS", "l2_cache_accesses_from_dc_misses"},
    {"L2_CODE_REQUESTS", "l2_request_g1.cacheable_ic_read"},
    {"L2_MISSES", "l2_cache_req_stat.ic_dc_miss_in_l2"},
    {"L2_PREFETCH_MISSES", "l2_pf_miss_l2_hit_l3.l2_hwpf l2_pf_miss_l2_l3.l2_hwpf"},
    {"L2_PREFETCH_MISSES", "l2_pf_miss_l2_hit_l3.all l2_pf_miss_l2_l3.all"},
    {"L2_PREFETCH_MISSES", "l2_pf_miss_l2_hit_l3 l2_pf_miss_l2_l3"},
    {"DEMAND_FILLS_DRAM",
     "ls_refills_from_sys.ls_mabresp_lcl_dram|ls_refills_from_sys.ls_mabresp_rmt_dram"},
    {"PREFETCH_FILLS_DRAM",
     "ls_hw_pf_dc_fill.ls_mabresp_lcl_dram|ls_hw_pf_dc_fill.ls_mabresp_rmt_dram"},
    {"FILLS_DRAM", "l2_fill_rsp_src.dram_io_near|l2_fill_rsp_src.dram_io_far"},
    {"FILLS_DRAM", "l2_fill_dram_resp"},
    {"FILLS_DRAM", "l1_data_cache_fills_from_memory"},
    {"FILLS_REMOTE_DRAM", "l2_fill_rsp_src.dram_io_far"},
    {"FILLS_REMOTE_DRAM", "ls_any_fills_from_sys.mem_io_remote"},
    {"DRAM_CHANNELS", "dram_channel_data_controller_*"},
    {"DF_READ", "local_or_remote_socket_read_data_beats_dram_*"},
    {"DF_READ", "local_processor_read_data_beats_cs* remote_processor_read_data_beats_cs*"},
    {"DF_WRITE", "local_or_remote_socket_write_data_beats_dram_*"},
    {"DF_WRITE", "local_processor_write_data_beats_cs* remote_processor_write_data_beats_cs*"},
    {"MC_REQUESTS", "hns_mc_reqs_local_all"},
    {"MC_REQUESTS", "hnf_mc_reqs"},
    {"MC_RETRIES", "hns_mc_retries_local"},
    {"MC_RETRIES", "hnf_mc_retries"},
    {"MSR_APERF", "MSR_IA32_APERF"},
    {"MSR_MPERF", "MSR_IA32_MPERF"},
    {"RAPL_PACKAGE", "MSR_PKG_ENERGY_STATUS"},
    {"RAPL_PACKAGE", "MSR_AMD_PKG_ENERGY_STATUS"},
    {"RAPL_CORES", "MSR_PP0_ENERGY_STATUS"},
    {"RAPL_CORES", "MSR_AMD_CORE_ENERGY_STATUS"},
    {"RAPL_DRAM", "MSR_DRAM_ENERGY_STATUS"},
};

/* Intel's tables name a fixed counter apart from the event that a general one counts. */
static const char *const fixed_names[][2] = {
    {"INST_RETIRED", "INST_RETIRED.ANY"},
    {"CPU_CLK_UNHALTED", "CPU_CLK_UNHALTED.THREAD"},
};

/* Those that say what is counted. Filters are a choice. */
static const char *const fields[] = {"event", "umask",   "offcore_rsp", "rdwrmask",
                                     "type",  "eventid", "register",    "unit_register"};

struct encoding {
    uint64_t of[COUNT_OF(fields)];
};

static struct row {
    char arch[32];
    char name[80];
    char constraint[32];
    struct encoding encoding;
} rows[2048];
static size_t nrows;

/* The events that one name stands for, and what the rows say of their counters. */
struct meaning {
    size_t count;
    struct encoding events[MAX_VARIANTS];
    char constraints[2048];
};

static struct encoding encoding_of(const struct spec *spec)
{
    struct encoding encoding = {0};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        spec_field(spec, fields[i], &encoding.of[i]);
    return encoding;
}

static void load_rows(void)
{
    FILE *file = fopen(SRCDIR "/t/counters/vendor-events.tsv", "r");
    char line[512], text[512];
    assert_non_null(file);
    assert_non_null(fgets(line, sizeof(line), file));
    for (char *rest; (rest = fgets(line, sizeof(line), file)); nrows++) {
        struct row *row = &rows[nrows];
        struct spec spec;
        assert_true(nrows < COUNT_OF(rows));
        snprintf(row->arch, sizeof(row->arch), "%s", strsep(&rest, "\t"));
        snprintf(row->name, sizeof(row->name), "%s", strsep(&rest, "\t"));
        snprintf(text, sizeof(text), "pmu %s", strsep(&rest, "\t"));
        snprintf(row->constraint, sizeof(row->constraint), "%s", strsep(&rest, "\t"));
        assert_int_equal(spec_parse(&spec, text, 0, NULL), 0);
        row->encoding = encoding_of(&spec);
    }
    fclose(file);
}

/* Adds the bits of each row of that name to the next event. Returns how many rows there are. */
static size_t add_rows(struct meaning *meaning, const char *arch, const char *name)
{
    size_t length = strcspn(name, "*"), count = 0;
    for (const struct row *row = rows; row < rows + nrows; row++) {
        if (strcmp(row->arch, arch) != 0 || strncasecmp(row->name, name, length) != 0 ||
            (!name[length] && row->name[length]))
            continue;
        assert_true(meaning->count + count < MAX_VARIANTS);
        for (size_t i = 0; i < COUNT_OF(fields); i++)
            meaning->events[meaning->count + count].of[i] |= row->encoding.of[i];
        size_t used = strlen(meaning->constraints);
        snprintf(meaning->constraints + used, sizeof(meaning->constraints) - used, " %s",
                 row->constraint);
        count++;
    }
    return count;
}

static bool look_up(struct meaning *meaning, const char *arch, const char *names)
{
    char copy[512];
    *meaning = (struct meaning){0};
    snprintf(copy, sizeof(copy), "%s", names);
    for (char *rest = copy, *counter; (counter = strsep(&rest, " "));) {
        size_t count = 0;
        for (const char *name; (name = strsep(&counter, "|"));)
            if ((count = add_rows(meaning, arch, name)) == 0)
                return false;
        meaning->count += count;
    }
    return true;
}

static bool find_meaning(struct meaning *meaning, const char *arch, const char *event)
{
    for (size_t i = 0; i < COUNT_OF(meanings); i++)
        if (strcmp(meanings[i][0], event) == 0 && look_up(meaning, arch, meanings[i][1]))
            return true;
    return look_up(meaning, arch, event);
}

static bool has_fixed_counter(const char *arch, const char *event, int fixed,
                              const struct meaning *meaning)
{
    struct meaning apart = *meaning;
    char wanted[32];
    snprintf(wanted, sizeof(wanted), "fixed=%d", fixed);
    for (size_t i = 0; i < COUNT_OF(fixed_names); i++)
        if (strcmp(fixed_names[i][0], event) == 0)
            look_up(&apart, arch, fixed_names[i][1]);
    return strstr(apart.constraints, wanted);
}

static bool is_among(const struct spec *spec, const struct meaning *meaning)
{
    uint64_t bits;
    /* A meter with a unit of its own ignores the last field, its unit register. */
    size_t count = COUNT_OF(fields) - spec_field(spec, "unit_bits", &bits);
    struct encoding ours = encoding_of(spec);
    for (size_t i = 0; i < meaning->count; i++)
        if (memcmp(&ours, &meaning->events[i], count * sizeof(ours.of[0])) == 0)
            return true;
    return false;
}

/* What is wrong with the event, or NULL. */
static const char *fault_of(const struct layers *arch, const struct entry *event)
{
    const char *name = arch->files[0]->name;
    struct meaning meaning;
    struct spec spec;
    assert_int_equal(spec_parse(&spec, event->value, 0, NULL), 0);
    if (spec.nfields == 0) /* the kernel encodes it */
        return NULL;
    if (!find_meaning(&meaning, name, event->key))
        return "the vendor's table has no such event";
    if (spec.nvariants != meaning.count)
        return "the vendor has another number of events for it";
    for (size_t i = 0; i < meaning.count; i++)
        if (spec_parse(&spec, event->value, i, NULL) < 0 || !is_among(&spec, &meaning))
            return "its fields are not the vendor's";
    if (strcmp(spec.pmu, "core") == 0 && strstr(meaning.constraints, "general=0-3") &&
        !spec.traits.low)
        return "it runs only on counters 0 to 3, but is not marked low";
    if (spec.traits.pair != (strstr(meaning.constraints, "pair") != NULL))
        return "it differs on taking a pair of counters";
    if (spec.traits.fixed >= 0 && !has_fixed_counter(name, event->key, spec.traits.fixed, &meaning))
        return "the vendor has no such fixed counter for it";
    return NULL;
}

/* Returns the number of faults among the events of a formula and its alternatives. */
static int check_formulas(const struct layers *arch, const struct entry *entry, size_t *checked)
{
    int faults = 0;
    for (; entry && strcmp(entry->section, "missing") != 0; entry = entry_repeat(entry)) {
        struct formula *formula = formula_parse(entry->value, NULL);
        assert_non_null(formula);
        for (size_t i = 0; formula_name(formula, i); i++) {
            const struct entry *event = layers_find(arch, "events", formula_name(formula, i));
            const char *fault = event ? fault_of(arch, event) : NULL;
            if (fault)
                print_error("%s: %s: %s\n", arch->files[0]->name, event->key, fault);
            faults += fault != NULL;
            *checked += event != NULL;
        }
        formula_destroy(formula);
    }
    return faults;
}

static void every_event_of_every_arch_is_the_vendors(void **state)
{
    int faults = 0;
    load_rows();
    rig_machine(ICX, ONE_SOCKET);
    rig_node();
    for (const struct datafile *file = rig.node->catalog.archs; file; file = file->next) {
        struct counters_options options = {.arch = file->name, .offline = true};
        struct counters_node *node = counters_node_open(&options, NULL);
        size_t checked = 0;
        assert_non_null(node);
        bool is_cpu = datafile_find(node->arch.files[0], "cpu", "match");
        for (size_t i = 0; is_cpu && i < node->nquantities; i++) {
            char section[WORD_SIZE];
            snprintf(section, sizeof(section), "quantity %s", node->quantities[i]);
            faults += check_formulas(&node->arch, arch_definition(&node->arch, node->quantities[i]),
                                     &checked);
            faults += check_formulas(&node->arch, layers_find(&node->arch, section, "uncounted"),
                                     &checked);
        }
        assert_true(!is_cpu || checked >= 8);
        counters_node_close(node);
    }
    assert_int_equal(faults, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {RIG_TEST(every_event_of_every_arch_is_the_vendors)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
