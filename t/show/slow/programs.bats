#!/usr/bin/env bats
# Real programs on real Slurm and the real kernel get their verdicts, and complete with their advice.
# shellcheck disable=SC2016 # the jobs' own variables
load ../../lib

has_cgroup_v1() {
    [[ -w /sys/fs/cgroup/cpuset/cpuset.cpus && -w /sys/fs/cgroup/memory ]]
}

setup_file() {
    has_cgroup_v1 || return 0
    "$TOP/scripts/deps" programs
    # Slurm gives its MailProg no environment of ours.
    printf '#!/bin/sh\nexec env JOBMETER_CONF="$(cat %s)" %s "$@"\n' "$BATS_FILE_TMPDIR/conf" "$BUILD/stage/bin/jobmeter" \
        >"$BATS_FILE_TMPDIR/mailprog"
    printf '#!/bin/sh\n{ echo "$@"; cat; } >%s/sent.new; mv %s/sent.new %s/sent\n' "$BATS_FILE_TMPDIR"{,,} >"$BATS_FILE_TMPDIR/mailer"
    chmod +x "$BATS_FILE_TMPDIR"/{mailprog,mailer}
    cluster_start --cgroup-memory --plugin-args timeout=5000 --node-spec "CPUs=$(nproc) RealMemory=65536" \
        --slurm-conf DefMemPerCPU=1024 --slurm-conf "MailProg=$BATS_FILE_TMPDIR/mailprog" \
        --jobmeter-conf '[agent]' --jobmeter-conf 'sample_interval = 1' \
        --jobmeter-conf '[reports]' --jobmeter-conf "mail_program = $BATS_FILE_TMPDIR/mailer"
    echo "$JOBMETER_CONF" >"$BATS_FILE_TMPDIR/conf"
    cp "$BUILD/t/cluster/burn" "$CLUSTER/work"
}

setup() {
    has_cgroup_v1 || skip "needs root and cgroup v1"
}

teardown_file() {
    cluster_stop
}

# gets VERDICT JOB [FILTER]
gets() {
    job_json "$2" >/dev/null
    holds "$(jobmeter show "$2" --json)" "any(.verdicts[]; .verdict == \"$1\") ${3:+and ($3)}"
}

# again JOB COMMAND: run the command under the job's name with its advice, and see it complete.
again() {
    local id
    { echo '#!/bin/sh' && jobmeter advise "$1" && echo "$2"; } >"$BATS_TEST_TMPDIR/script"
    cat "$BATS_TEST_TMPDIR/script" >&2
    id=$(submit -J "$(jobmeter acct -XnP -j "$1" -o jobname)" "$BATS_TEST_TMPDIR/script")
    holds "$(job_json "$id")" '.state == "COMPLETED"' && echo "$id"
}

HOLD_300M='/usr/bin/python3 -c "import time; b = b\"x\" * (300 << 20); time.sleep(3)"'

@test "a job that asks for far too much is told so by mail, and completes with a little over its need" {
    id=$(submit -J greedy --mem 60G -t 2-0 --mail-type END --wrap "$HOLD_300M")
    gets "too much memory" "$id" '.request | .memory.asked.value == 60 * 1073741824 and .time.asked.value == 172800 and
        (.memory.used.value | near(304 * 1048576; 0.02))'
    gets "too much time" "$id"
    wait_until -20 test -e "$BATS_FILE_TMPDIR/sent"
    [[ $(<"$BATS_FILE_TMPDIR/sent") == "-s Slurm Job_id=$id "*COMPLETED*"too much memory"*"#SBATCH --mem="* ]]
    id=$(again "$id" "$HOLD_300M")
    holds "$(jobmeter show "$id" --json)" '.request | .memory.asked.value < 1.5 * .memory.used.value and .time.asked.value == 300'
}

@test "a job that the kernel kills is out of memory, and completes with its advice" {
    id=$(submit -J tight --mem 100M -t 5 --wrap "$HOLD_300M")
    gets "out of memory" "$id" '.verdicts[0].verdict == "out of memory"'
    id=$(again "$id" "$HOLD_300M")
    holds "$(jobmeter advise "$id" --json)" '.runs == 2 and .memory.basis == "need" and .memory.amount < 1.5 * .memory.most'
}

@test "a job that times out is told so, and completes with its advice" {
    id=$(submit -J slow --mem 100M -t 1 --wrap 'sleep 100')
    gets "timed out" "$id" '.verdicts[0].verdict == "timed out"'
    again "$id" 'sleep 100'
}

@test "dd waits for I/O when it syncs, and in the kernel when it copies" {
    [ "$(stat -f -c %T "$CLUSTER/work")" != tmpfs ] || skip "needs a temporary folder on a disk"
    # On a busy machine it would wait for its CPU instead.
    gets "waiting for I/O" "$(submit --wrap 'timeout 15 chrt -f 1 dd if=/dev/zero of=synced bs=4k oflag=dsync; true')"
    gets "waiting in the kernel" "$(submit --wrap 'timeout 8 dd if=/dev/zero of=/dev/null bs=1M; true')"
}

@test "a leak grows without end, and memory that is taken at the start does not" {
    gets "memory growing without end" "$(submit --wrap '/usr/bin/python3 -c "
import time
kept = []
for i in range(60):
    kept.append(b\"x\" * 5000000)
    time.sleep(0.4)"')" '.figures.memory_growth.value | near(12.5e6; 0.35)'
    id=$(submit --wrap "${HOLD_300M/sleep(3)/sleep(15)}")
    gets "idle cores" "$id" '.figures.memory_growth.value == 0'
}

@test "sort in one thread is one core of many" {
    (($(nproc) > 1)) || skip "needs two CPUs"
    seq 3000000 >"$CLUSTER/work/lines"
    gets "one core of many" "$(submit --exclusive --wrap 'LC_ALL=C timeout 10 sort --parallel=1 -R lines >/dev/null; true')"
}

@test "NumPy in three processes on one CPU has more threads than cores" {
    gets "more threads than cores" "$(submit -c 1 --wrap 'for i in 1 2 3; do timeout 12 /usr/bin/python3 -c "
import numpy
a = numpy.ones((500, 500))
while True: a @ a" & done; wait')"
}

@test "an MPI program in which one rank does all the work is one core of many" {
    (($(nproc) > 1)) || skip "needs two CPUs"
    mpicc -O -x c -o "$CLUSTER/work/lopsided" - <<'END'
#include <mpi.h>
#include <unistd.h>
int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (double end = MPI_Wtime() + 12; MPI_Wtime() < end;)
        if (rank > 0)
            usleep(100000);
    return MPI_Finalize();
}
END
    gets "one core of many" "$(submit -n 2 --wrap 'mpiexec -launcher fork -hosts 127.0.0.1 -n 2 ./lopsided')" '.state == "COMPLETED"'
}
