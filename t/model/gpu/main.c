/* SPDX-License-Identifier: GPL-2.0-or-later */
/* model-gpu: makes and changes a node's modelled GPUs, and runs workloads on them. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <time.h>
#include <unistd.h>

#include "t/model/gpu/cards.h"

#define NVIDIA_MAJOR 195
#define CAPS_MAJOR 508

static const char usage[] =
    "usage: model-gpu WORKLOAD [OPTION...] [SECONDS]\n"
    "       model-gpu --recording FOLDER PIECE [OPTION...]\n"
    "Pretend to work for SECONDS (1) on each GPU of this step, or replay a piece of a recording.\n"
    "The workloads are gemm (16 bits), dgemm, sgemm, triad, h2d, spin (one thread) and idle.\n"
    "  --truth FILE   append what was done as a line of JSON for each GPU; - is standard output\n"
    "  --gpus N       work on the first N GPUs only\n"
    "  --busy SHARE   work for this share of the time\n"
    "  --memory GB    use so much of each GPU's memory (20)\n"
    "\n"
    "       model-gpu create FOLDER N[,SWITCH...]   give a modelled node N cards\n"
    "       model-gpu set FOLDER SWITCH...          change them; NAME=0 ends a fault\n"
    "       model-gpu gres FOLDER                   print their lines for gres.conf\n"
    "       model-gpu status FOLDER                 print their meters, and how they were used\n"
    "       model-gpu reset FOLDER CARD             fails if a process has the card open\n"
    "Switches:\n"
    "  a100, gh200       cards without GPM, or whose meter covers a CPU too\n"
    "  mig=CARD/SM/...   divide a card into instances of so many multiprocessors\n"
    "  quick             calls take no time\n"
    "  stall             the first sample of GPM is taken 0.7 s late\n"
    "  hang, no-driver, mismatch, nan, new-driver\n"
    "  lost=CARD, back=CARD, zero=CARD   it falls off the bus, returns, or its meter is reset\n"
    "  refuse=TEXT       the calls whose names hold TEXT are not supported\n";

static const char *folder;

/* A path in the node's folder, whose own folders are made. */
__attribute__((format(printf, 1, 2))) static const char *path_of(const char *format, ...)
{
    static char path[PATH_MAX];
    int length = snprintf(path, sizeof path, "%s/", folder);
    va_list list;

    va_start(list, format);
    vsnprintf(path + length, sizeof path - length, format, list);
    va_end(list);
    for (char *slash = path + length; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        mkdir(path, 0755);
    }
    return path;
}

static void write_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "we");

    if (!file || fputs(text, file) < 0 || fclose(file) != 0)
        err(1, "cannot write %s", path);
}

/* Nothing opens these. Where only root may make one, it is a link, and the call gives false. */
static bool make_device(const char *path, int major, int minor)
{
    if (mknod(path, S_IFCHR, makedev(major, minor)) == 0 || errno == EEXIST)
        return true;
    if (symlink("/dev/null", path) < 0)
        err(1, "cannot make %s", path);
    return false;
}

static struct card *card_in(struct cards *cards, const char *text, char **rest)
{
    long index = strtol(text, rest, 10);

    if (*rest == text || index < 0 || index >= cards->count)
        errx(2, "there is no card \"%s\"", text);
    return &cards->cards[index];
}

static int access_minor(const struct card *card, int unit)
{
    return 3 + 135 * card->minor + 9 * INSTANCE_ID(unit);
}

static void write_mig_minors(const struct cards *cards)
{
    FILE *file = fopen(path_of("proc/driver/nvidia-caps/mig-minors"), "we");

    if (!file)
        err(1, "cannot write mig-minors");
    for (const struct card *card = cards->cards; card < cards->cards + cards->count; card++)
        for (int unit = 0; unit < MAX_UNITS; unit++)
            fprintf(file, "gpu%d/gi%d/access %d\ngpu%d/gi%d/ci0/access %d\n", card->minor,
                    INSTANCE_ID(unit), access_minor(card, unit), card->minor, INSTANCE_ID(unit),
                    access_minor(card, unit) + 1);
    fclose(file);
}

static void set_switch(struct cards *cards, char *value)
{
    const char *name = strsep(&value, "=");
    bool is_on = !value || strcmp(value, "0") != 0;
    struct card *card;

    if (strcmp(name, "a100") == 0 || strcmp(name, "gh200") == 0) {
        cards->kind = name[0] == 'a' ? A100 : GH200;
    } else if (strcmp(name, "quick") == 0) {
        cards->is_quick = is_on;
    } else if (strcmp(name, "hang") == 0) {
        cards->hangs = is_on;
    } else if (strcmp(name, "no-driver") == 0) {
        cards->has_no_driver = is_on;
    } else if (strcmp(name, "mismatch") == 0) {
        cards->mismatches = is_on;
    } else if (strcmp(name, "stall") == 0) {
        cards->stalls = is_on;
    } else if (strcmp(name, "nan") == 0) {
        cards->gives_nan = is_on;
    } else if (strcmp(name, "new-driver") == 0) {
        cards->driver++;
    } else if (strcmp(name, "refuse") == 0 && value) {
        snprintf(cards->refuses, sizeof cards->refuses, "%s", is_on ? value : "");
    } else if ((strcmp(name, "lost") == 0 || strcmp(name, "back") == 0) && value) {
        card_in(cards, value, &value)->is_lost = name[0] == 'l';
    } else if (strcmp(name, "zero") == 0 && value) {
        card = card_in(cards, value, &value);
        card->joules = card->metered = 1;
    } else if (strcmp(name, "mig") == 0 && value) {
        card = card_in(cards, value, &value);
        for (card->nunits = 0; *value == '/' && card->nunits < MAX_UNITS;)
            card->multiprocessors[card->nunits++] = (int)strtol(value + 1, &value, 10);
    } else {
        errx(2, "there is no switch %s; see --help", name);
    }
}

/* The device files are numbered against NVML's order, as they may be on a real node. */
static void create(struct cards *cards, char *description)
{
    struct timespec wall;
    bool has_files = true;

    cards->count = (int)strtol(strsep(&description, ","), NULL, 10);
    if (cards->count < 1 || cards->count > MAX_CARDS)
        errx(2, "a node has 1 to %d cards", MAX_CARDS);
    clock_gettime(CLOCK_REALTIME, &wall);
    cards->now = cards_clock();
    cards->epoch = (double)wall.tv_sec + (double)wall.tv_nsec * 1e-9 - cards->now;
    for (int i = 0; i < cards->count; i++) {
        has_files &= make_device(path_of("gpus/nvidia%d", i), NVIDIA_MAJOR, i);
        write_file(path_of("gpus/open.%d", i), "");
        write_file(path_of("sys/bus/pci/devices/0000:%02x:00.0/vendor", 0x40 + i), "0x10de\n");
        write_file(path_of("sys/bus/pci/devices/0000:%02x:00.0/class", 0x40 + i), "0x030200\n");
    }
    for (int i = 0; i < cards->count; i++)
        cards->cards[i] = (struct card){has_files ? cards->count - 1 - i : i, .joules = 1e6, 1e6};
    write_mig_minors(cards);
    while (description)
        set_switch(cards, strsep(&description, ","));
}

static void print_gres(const struct cards *cards)
{
    for (int minor = 0; minor < cards->count; minor++) {
        const struct card *card = cards->cards;

        while (card->minor != minor)
            card++;
        if (card->nunits == 0)
            printf("Name=gpu File=%s\n", path_of("gpus/nvidia%d", minor));
        for (int unit = 0; unit < card->nunits; unit++) {
            printf("Name=gpu MultipleFiles=%s", path_of("gpus/nvidia%d", minor));
            for (int i = access_minor(card, unit); i <= access_minor(card, unit) + 1; i++) {
                make_device(path_of("gpus/nvidia-cap%d", i), CAPS_MAJOR, i);
                printf(",%s", path_of("gpus/nvidia-cap%d", i));
            }
            putchar('\n');
        }
    }
}

static bool is_open(int index)
{
    int fd = open(path_of("gpus/open.%d", index), O_RDONLY | O_CLOEXEC);
    bool is_locked = flock(fd, LOCK_EX | LOCK_NB) < 0;

    close(fd);
    return is_locked;
}

static void print_status(const struct cards *cards)
{
    printf("{\"starts\":%u,\"cards\":[", cards->starts);
    for (int i = 0; i < cards->count; i++)
        printf("%s{\"joules\":%.3f,\"opens\":%u,\"is_open\":%s}", i ? "," : "",
               cards->cards[i].joules, cards->cards[i].opens, is_open(i) ? "true" : "false");
    puts("]}");
}

int main(int argc, char **argv)
{
    static const char *const commands[] = {"create", "set", "gres", "status", "reset", NULL};
    const char *const *command = commands;
    struct cards *cards;

    if (argc == 1 || strcmp(argv[1], "--help") == 0)
        return fputs(usage, stdout) < 0;
    while (*command && strcmp(*command, argv[1]) != 0)
        command++;
    if (!*command)
        return workload_main(argc, argv);
    if (argc < 3 + (strcmp(*command, "gres") != 0 && strcmp(*command, "status") != 0))
        errx(2, "%s takes more arguments; see --help", *command);
    if (!(cards = cards_attach(folder = argv[2], command == commands)))
        err(1, "%s has no modelled GPUs", folder);
    if (command == commands)
        create(cards, argv[3]);
    cards_lock(cards);
    for (int i = 3; strcmp(*command, "set") == 0 && i < argc; i++)
        set_switch(cards, argv[i]);
    if (strcmp(*command, "gres") == 0)
        print_gres(cards);
    if (strcmp(*command, "status") == 0)
        print_status(cards);
    if (strcmp(*command, "reset") == 0 &&
        is_open((int)(card_in(cards, argv[3], &argv[3]) - cards->cards)))
        errx(1, "the card is in use by another process");
    return 0;
}
