/* SPDX-License-Identifier: GPL-2.0-or-later */
/* AMD's GPUs, in a sysfs that the test writes, with a clock that it moves. */
#include "t/agent/near.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "common/gpu/amd_metrics.h"
#include "common/gpu/gpus.h"

#define MI210 "0x740f"
#define MI250 "0x740c"
#define MI300X "0x74a1"
#define RADEON "0x73bf"

static char root[32];
static double now;
static struct gpus *gpus;
static struct gpu_request request;
static struct gpu seen[16];
static size_t nseen;

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
int __wrap_clock_gettime(clockid_t clock, struct timespec *time)
{
    *time = (struct timespec){(time_t)now, (long)(fmod(now, 1) * 1e9)};
    return 0;
}

static void put_in(const char *folder, const char *name, const void *data, size_t size)
{
    char path[PATH_MAX];
    FILE *file;

    snprintf(path, sizeof path, "%s/%s/%s", root, folder, name);
    for (char *slash = path + 1; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    assert_non_null(file = fopen(path, "we"));
    fwrite(data, 1, size, file);
    fclose(file);
}

static void put_file(int minor, const char *name, const void *data, size_t size)
{
    char folder[64];

    snprintf(folder, sizeof folder, "sys/class/drm/renderD%d/device", minor);
    put_in(folder, name, data, size);
}

static void put_text(int minor, const char *name, const char *text)
{
    put_file(minor, name, text, strlen(text));
}

static void put_field(unsigned char *at, size_t width, double value)
{
    for (uint64_t bits = (uint64_t)value; width-- > 0; bits >>= 8)
        *at++ = (unsigned char)bits;
}

/* Revision 1.3. */
static void put_metrics(int minor, double watts, double joules, double busy_seconds)
{
    unsigned char bytes[120] = {120, 0, 1, 3};

    put_field(bytes + 22, 2, watts);
    put_field(bytes + 24, 8, joules * 65536);
    put_field(bytes + 80, 4, busy_seconds * 1e5);
    put_file(minor, "gpu_metrics", bytes, sizeof bytes);
}

static void add_gpu(int minor, const char *id, const char *serial, double joules)
{
    put_text(minor, "vendor", "0x1002\n");
    put_text(minor, "device", id);
    put_text(minor, "serial_number", serial);
    put_text(minor, "mem_info_vram_total", "68702699520\n");
    put_text(minor, "mem_info_vram_used", "1000\n");
    put_metrics(minor, joules > 0 ? 300 : 0, joules, 1);
}

static void keep(const struct gpu *gpu, void *arg)
{
    seen[nseen++] = *gpu;
}

static void read_after(double seconds)
{
    struct amount lack;

    now += seconds;
    nseen = 0;
    assert_true(gpus || (gpus = gpus_open("", &lack)));
    assert_int_equal(gpus_read(gpus, &request, keep, NULL, &lack), 0);
}

static int make_root(void **state)
{
    strcpy(root, "/tmp/jobmeter-amd.XXXXXX");
    now = 1000;
    gpus = NULL;
    request = (struct gpu_request){UINT64_MAX, UINT64_MAX, .since = now};
    return !mkdtemp(root) || setenv("JOBMETER_SYSROOT", root, true);
}

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *where)
{
    return remove(path);
}

static int remove_root(void **state)
{
    gpus_close(gpus);
    return nftw(root, remove_one, 8, FTW_DEPTH);
}

static void a_gpu_gives_energy_busy_time_and_memory_and_is_known_by_its_render_node(void **state)
{
    add_gpu(129, MI210, "a", 5000);
    add_gpu(131, MI210, "b", 5000);
    put_metrics(131, 300, 5000, 42945); /* about to wrap */
    request.files[0] = (struct gpu_file){DRM_MAJOR, 131};
    read_after(0);
    put_text(131, "mem_info_vram_used", "7000000000\n");
    put_metrics(131, 300, 8000, 42945 + 7);
    read_after(10);
    assert_int_equal(nseen, 1);
    assert_int_equal(seen[0].number, 0);
    assert_string_equal(seen[0].model, "AMD Instinct MI210");
    assert_int_equal(seen[0].of[Q_ENERGY_GPU].quality, QUALITY_MEASURED);
    assert_near(seen[0].of[Q_ENERGY_GPU].value, 3000, 1e-9);
    assert_near(seen[0].of[Q_GPU_BUSY_TIME].value, 7, 1e-6);
    assert_near(seen[0].of[Q_GPU_MEMORY_PEAK].value, 7e9, 1e-9);
    assert_int_equal(seen[0].of[Q_GPU_FLOPS].quality, QUALITY_UNAVAILABLE);
}

static void two_dies_share_their_cards_meter_by_their_busy_time(void **state)
{
    add_gpu(128, MI250, "a", 5000);
    add_gpu(129, MI250, "b", 5000);
    add_gpu(130, MI250, "a", 0);
    add_gpu(131, MI250, "b", 0);
    read_after(0);
    put_metrics(128, 390, 8900, 1);
    put_metrics(130, 0, 0, 11);
    read_after(10);
    assert_string_equal(seen[1].file, "/dev/dri/renderD130");
    assert_near(seen[0].of[Q_ENERGY_GPU].value, 450, 1e-9);
    assert_near(seen[1].of[Q_ENERGY_GPU].value, 3450, 1e-9);
    assert_int_equal(seen[1].of[Q_ENERGY_GPU].quality, QUALITY_APPORTIONED);
}

static void the_partitions_of_a_card_count_its_energy_once(void **state)
{
    add_gpu(128, MI300X, "a", 5000);
    put_text(128, "current_compute_partition", "DPX\n");
    for (int minor = 129; minor < 136; minor++)
        put_text(minor, "uevent", "");
    read_after(0);
    put_metrics(128, 300, 8000, 5);
    read_after(10);
    assert_int_equal(nseen, 2);
    assert_near(seen[0].of[Q_ENERGY_GPU].value + seen[1].of[Q_ENERGY_GPU].value, 3000, 1e-9);
    assert_int_equal(seen[1].of[Q_GPU_BUSY_TIME].quality, QUALITY_UNAVAILABLE);
}

static void a_meter_that_is_frozen_reset_or_in_another_unit_gives_no_energy(void **state)
{
    for (int minor = 128; minor < 131; minor++)
        add_gpu(minor, RADEON, "", 5000);
    read_after(0);
    put_metrics(129, 300, 10, 0.5);
    put_metrics(130, 300, 5050, 2);
    read_after(10);
    for (size_t i = 0; i < 3; i++)
        assert_int_equal(seen[i].of[Q_ENERGY_GPU].quality, QUALITY_UNAVAILABLE);
    assert_int_equal(seen[1].of[Q_GPU_BUSY_TIME].quality, QUALITY_UNAVAILABLE);
    assert_near(seen[2].of[Q_GPU_BUSY_TIME].value, 1, 1e-9);
}

static void a_revision_that_describes_itself_is_read_and_an_unknown_one_refused(void **state)
{
    unsigned char bytes[120] = {120, 0, 1, 9, 2};
    struct amd_metrics metrics;

    put_field(bytes + 8, 8, 3 | 43 << 10 | 4 << 20);
    put_field(bytes + 28, 8, 1 | 7 << 10 | 6 << 20);
    put_field(bytes + 36, 8, 12 * 65536);
    assert_null(amd_metrics_parse(bytes, 44, &metrics));
    assert_true(metrics.joules == 12 && isnan(metrics.watts));
    for (size_t size = 0; size < 44; size++)
        assert_non_null(amd_metrics_parse(bytes, size, &metrics));
    bytes[2] = 2;
    bytes[3] = 1;
    assert_non_null(amd_metrics_parse(bytes, sizeof bytes, &metrics));
}

/* Give the GPU a captured file, and parse that. */
static const char *put_captured(int minor, const char *name, struct amd_metrics *metrics)
{
    const char *data = getenv("JOBMETER_TEST_DATA");
    unsigned char bytes[AMD_METRICS_SIZE];
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/samples/amdgpu/gpu_metrics-%s.bin", data ? data : "/nowhere",
             name);
    FILE *file = fopen(path, "re");

    if (!file)
        skip();
    size_t size = fread(bytes, 1, sizeof bytes, file);

    fclose(file);
    add_gpu(minor, RADEON, "", 0);
    put_file(minor, "gpu_metrics", bytes, size);
    return amd_metrics_parse(bytes, size, metrics);
}

static void captured_files_give_their_values_and_no_energy_without_a_meter(void **state)
{
    struct amd_metrics metrics;

    assert_null(put_captured(128, "v1.3-rx7800xt", &metrics));
    assert_true(metrics.watts == 32 && metrics.busy_percent == 24 && isnan(metrics.busy_sum));
    assert_non_null(put_captured(129, "v2.1-phoenix", &metrics));
    assert_null(put_captured(130, "v1.3-rx6900xt", &metrics));
    assert_true(metrics.watts == 36 && metrics.joules == 17691682 / 65536.0);
    read_after(0);
    read_after(10);
    for (size_t i = 0; i < 2; i++)
        assert_int_equal(seen[i].of[Q_ENERGY_GPU].quality, QUALITY_UNAVAILABLE);
}

static void a_gpu_whose_driver_is_not_up_yet_is_missing_and_not_absent(void **state)
{
    struct amount lack;

    assert_null(gpus_open("", &lack));
    assert_true(lack.does_not_apply);
    put_in("sys/bus/pci/devices/0000:c1:00.0", "vendor", "0x1002\n", 7);
    put_in("sys/bus/pci/devices/0000:c1:00.0", "class", "0x038000\n", 9);
    assert_null(gpus_open("", &lack));
    assert_false(lack.does_not_apply);
    assert_non_null(strstr(lack.reason, "amdgpu"));
    add_gpu(128, "0x740f\n", "1\n", 1000);
    read_after(0);
    assert_int_equal(nseen, 1);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, make_root, remove_root)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_gpu_gives_energy_busy_time_and_memory_and_is_known_by_its_render_node),
        TEST(a_gpu_whose_driver_is_not_up_yet_is_missing_and_not_absent),
        TEST(two_dies_share_their_cards_meter_by_their_busy_time),
        TEST(the_partitions_of_a_card_count_its_energy_once),
        TEST(a_meter_that_is_frozen_reset_or_in_another_unit_gives_no_energy),
        TEST(a_revision_that_describes_itself_is_read_and_an_unknown_one_refused),
        TEST(captured_files_give_their_values_and_no_energy_without_a_meter),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
