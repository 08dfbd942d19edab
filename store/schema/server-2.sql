-- Format 2. The columns of rates are not here: store/columns.c makes them from the table of
-- quantities at each start.

-- The part of a record that one GPU, network port or file system had.
CREATE TABLE devices (
    job INTEGER NOT NULL, step_id INTEGER NOT NULL, node INTEGER NOT NULL,
    start_ms INTEGER NOT NULL,
    kind TEXT NOT NULL, name TEXT NOT NULL, model TEXT NOT NULL,
    quantities TEXT NOT NULL,           -- JSON, as in a record
    memory REAL,                        -- a GPU's size in bytes; NULL if not known, as are
    peak_flops_dp REAL, peak_flops_sp REAL, peak_flops_tensor REAL, peak_bandwidth REAL,
    PRIMARY KEY (job, step_id, node, start_ms, kind, name)
) WITHOUT ROWID;

-- The quantities and metrics of the groups that jobs have counted, as the nodes last defined them.
CREATE TABLE definitions (
    name TEXT NOT NULL, group_name TEXT NOT NULL,
    unit TEXT NOT NULL, help TEXT NOT NULL,
    formula TEXT,                       -- NULL for a quantity
    PRIMARY KEY (name, group_name)
) WITHOUT ROWID;

-- Records and series that the server could not read. It tries again at each start.
CREATE TABLE rejected (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,           -- a later revision of an item replaces an earlier one
    node TEXT NOT NULL,
    kind TEXT NOT NULL,                 -- "record", "series", or "foreign" for another cluster's
    time INTEGER NOT NULL, reason TEXT NOT NULL, json TEXT NOT NULL
);
CREATE INDEX rejected_by_kind ON rejected (kind);

-- One row: about how much room those take. The triggers keep it.
CREATE TABLE rejected_size (bytes INTEGER NOT NULL);
INSERT INTO rejected_size VALUES (0);
CREATE TRIGGER rejected_added AFTER INSERT ON rejected BEGIN
    UPDATE rejected_size SET bytes = bytes + 1024 + length(CAST(new.json AS BLOB));
END;
CREATE TRIGGER rejected_mended AFTER UPDATE OF json ON rejected BEGIN
    UPDATE rejected_size
    SET bytes = bytes + length(CAST(new.json AS BLOB)) - length(CAST(old.json AS BLOB));
END;
CREATE TRIGGER rejected_removed AFTER DELETE ON rejected BEGIN
    UPDATE rejected_size SET bytes = bytes - 1024 - length(CAST(old.json AS BLOB));
END;

-- Each node's last self-check. A node without a row has an agent that makes none.
CREATE TABLE self_checks (
    node INTEGER PRIMARY KEY,
    result TEXT NOT NULL,               -- passed, failed, inconclusive, crashed, empty, waiting,
                                        -- started or off
    time_ms INTEGER NOT NULL,           -- by the node's clock
    json TEXT NOT NULL                  -- all of it: "failed" has a member for each quantity
);

-- Nodes that do not report because Slurm has powered them down or no longer has them.
CREATE TABLE nodes_off (node INTEGER PRIMARY KEY);

-- Slurm's list of nodes, each by the name that its agent goes by. store/site.h has the states.
CREATE TABLE slurm_nodes (name TEXT PRIMARY KEY, state TEXT NOT NULL) WITHOUT ROWID;

-- The energy meters that a node has had, and those that it no longer reads: a bit for each
-- quantity's permanent number.
CREATE TABLE meters (
    hardware INTEGER PRIMARY KEY, had INTEGER NOT NULL, dead INTEGER NOT NULL,
    changed_ms INTEGER NOT NULL
);

-- The problems that the last review of a day's jobs found. store/node_problems.h names them.
CREATE TABLE node_findings (
    node TEXT NOT NULL, problem TEXT NOT NULL, detail TEXT NOT NULL,
    PRIMARY KEY (node, problem)
) WITHOUT ROWID;

-- The accounts that lie below another than root.
CREATE TABLE accounts (name TEXT PRIMARY KEY, parent TEXT NOT NULL) WITHOUT ROWID;

-- The names that the cluster had before the one in meta. Jobs keep the name that it had then.
CREATE TABLE former_clusters (until INTEGER PRIMARY KEY, name TEXT NOT NULL);

-- What a job or step was given, used or not, on average over its "elapsed". NULL in rows of format 1.
-- These are mostly whole numbers, which take one byte; the products are worked out and take none.
ALTER TABLE jobs ADD COLUMN mean_cpus REAL;             -- as Slurm counts them
ALTER TABLE jobs ADD COLUMN mean_cores REAL;
ALTER TABLE jobs ADD COLUMN cores_are_estimated INTEGER;
ALTER TABLE jobs ADD COLUMN alloc_mem INTEGER;          -- MiB on all nodes; 0 without a limit
ALTER TABLE jobs ADD COLUMN smt_seconds REAL;           -- of cpu_time, on cores' further threads
ALTER TABLE jobs ADD COLUMN cpu_seconds AS (mean_cpus * elapsed) VIRTUAL;
ALTER TABLE jobs ADD COLUMN core_seconds AS (mean_cores * elapsed) VIRTUAL;
ALTER TABLE steps ADD COLUMN mean_cpus REAL;
ALTER TABLE steps ADD COLUMN mean_cores REAL;
ALTER TABLE steps ADD COLUMN cores_are_estimated INTEGER;
ALTER TABLE steps ADD COLUMN smt_seconds REAL;
ALTER TABLE stored_records ADD COLUMN steady_ms INTEGER; -- its start by the node's steady clock
ALTER TABLE stored_records ADD COLUMN job_cpus INTEGER;  -- the job's on the node; 0 if not known
ALTER TABLE stored_records ADD COLUMN job_steps INTEGER; -- the job's that the node had recorded
ALTER TABLE stored_records ADD COLUMN suspended_ms INTEGER; -- as the node saw it
ALTER TABLE stored_records ADD COLUMN shared_ms INTEGER;    -- of cores, in other jobs' core_time

-- The values of the quantities that have no column, packed as store/details.h says.
ALTER TABLE jobs ADD COLUMN details BLOB;
ALTER TABLE steps ADD COLUMN details BLOB;
ALTER TABLE stored_records ADD COLUMN details BLOB;
ALTER TABLE idle ADD COLUMN details BLOB;

-- sacct has a row for each size of a job. The last has all of the job's steps, records and totals.
ALTER TABLE jobs ADD COLUMN resized_to INTEGER;         -- in an earlier row, the id of the last
ALTER TABLE steps ADD COLUMN listed_under INTEGER;      -- the earlier row, if sacct lists it there

-- Steps and records are most of the file, so they are stored in a short form and read through views:
--   - a number of seconds or joules below 0 is that many millionths; SQLite takes eight bytes for a
--     fraction, and half as many for most whole numbers;
--   - a step's state 'C' is COMPLETED;
--   - the default group is '' in a step, and NULL in a record.
-- The long form is good too, and rows of format 1 keep it.
DROP VIEW records;
ALTER TABLE steps RENAME TO stored_steps;

CREATE VIEW steps AS SELECT
    job, step_id, source, time_start, time_end, iif(state = 'C', 'COMPLETED', state) AS state,
    cancelled_by, exit_code, exit_signal, name, slurm_elapsed, suspended, ncpus, nnodes, ntasks,
    nodelist, start_ms, end_ms, iif(elapsed < 0, elapsed / -1e6, elapsed) AS elapsed,
    nodes_reported, cpus, gpus, running, iif(group_name = '', 'default', group_name) AS group_name,
    extras, marks, coverage,
    iif(cpu_time < 0, cpu_time / -1e6, cpu_time) AS cpu_time,
    memory_peak, instructions, cycles, flops, flops_dp, flops_sp, flops_scalar,
    mem_bytes, mem_read_bytes, mem_write_bytes, mem_others_bytes,
    iif(energy < 0, energy / -1e6, energy) AS energy,
    iif(energy_package < 0, energy_package / -1e6, energy_package) AS energy_package,
    iif(energy_dram < 0, energy_dram / -1e6, energy_dram) AS energy_dram,
    iif(energy_gpu < 0, energy_gpu / -1e6, energy_gpu) AS energy_gpu,
    iif(core_time < 0, core_time / -1e6, core_time) AS core_time,
    iif(agent_time < 0, agent_time / -1e6, agent_time) AS agent_time,
    mean_cpus, mean_cores, cores_are_estimated, smt_seconds,
    mean_cpus * iif(elapsed < 0, elapsed / -1e6, elapsed) AS cpu_seconds,
    mean_cores * iif(elapsed < 0, elapsed / -1e6, elapsed) AS core_seconds,
    details, listed_under
FROM stored_steps;

CREATE VIEW records AS SELECT
    r.job, r.step_id, r.node, r.start_ms, r.start_ms + r.length_ms AS end_ms, r.revision, r.state,
    r.wait_status, iif(r.elapsed < 0, r.elapsed / -1e6, r.elapsed) AS elapsed,
    r.cpus, r.gpus, r.hardware, coalesce(r.group_name, 'default') AS group_name,
    r.extras, r.marks, r.coverage,
    iif(r.in_step, s.cpu_time,
        iif(r.cpu_time < 0, r.cpu_time / -1e6, r.cpu_time)) AS cpu_time,
    iif(r.in_step, s.memory_peak, r.memory_peak) AS memory_peak,
    iif(r.in_step, s.instructions, r.instructions) AS instructions,
    iif(r.in_step, s.cycles, r.cycles) AS cycles,
    iif(r.in_step, s.flops, r.flops) AS flops,
    iif(r.in_step, s.flops_dp, r.flops_dp) AS flops_dp,
    iif(r.in_step, s.flops_sp, r.flops_sp) AS flops_sp,
    iif(r.in_step, s.flops_scalar, r.flops_scalar) AS flops_scalar,
    iif(r.in_step, s.mem_bytes, r.mem_bytes) AS mem_bytes,
    iif(r.in_step, s.mem_read_bytes, r.mem_read_bytes) AS mem_read_bytes,
    iif(r.in_step, s.mem_write_bytes, r.mem_write_bytes) AS mem_write_bytes,
    iif(r.in_step, s.mem_others_bytes, r.mem_others_bytes) AS mem_others_bytes,
    iif(r.in_step, s.energy,
        iif(r.energy < 0, r.energy / -1e6, r.energy)) AS energy,
    iif(r.in_step, s.energy_package,
        iif(r.energy_package < 0, r.energy_package / -1e6, r.energy_package)) AS energy_package,
    iif(r.in_step, s.energy_dram,
        iif(r.energy_dram < 0, r.energy_dram / -1e6, r.energy_dram)) AS energy_dram,
    iif(r.in_step, s.energy_gpu,
        iif(r.energy_gpu < 0, r.energy_gpu / -1e6, r.energy_gpu)) AS energy_gpu,
    iif(r.in_step, s.core_time,
        iif(r.core_time < 0, r.core_time / -1e6, r.core_time)) AS core_time,
    iif(r.in_step, s.agent_time,
        iif(r.agent_time < 0, r.agent_time / -1e6, r.agent_time)) AS agent_time,
    iif(r.in_step, s.details, r.details) AS details,
    r.steady_ms, r.job_cpus, r.job_steps, r.suspended_ms, r.shared_ms
FROM stored_records r CROSS JOIN steps s ON s.job = r.job AND s.step_id = r.step_id;

-- With these, the jobs of a window are put in sacct's order before any of their rows is read. The
-- difference stands for the time of submission, and is mostly 0, which takes no room.
DROP INDEX jobs_by_time;
CREATE INDEX jobs_by_time ON jobs (span, time_end, time_first,
    time_first - coalesce(time_submit, time_start), array_job_id, array_task_id, job_id);

-- The earlier sizes of a job that only squeue has told of.
CREATE TABLE resizes (
    job INTEGER PRIMARY KEY,
    most_cpus INTEGER NOT NULL, most_nodes INTEGER NOT NULL,
    earlier_cpu_seconds INTEGER NOT NULL -- beyond those of its last size
);

-- Slurm's rows for the parts of a heterogeneous step ("srun a : b"), which "steps" adds up.
CREATE TABLE step_parts (
    job INTEGER NOT NULL, step_id INTEGER NOT NULL, part INTEGER NOT NULL,
    time_start INTEGER, time_end INTEGER,
    state TEXT NOT NULL, cancelled_by INTEGER, exit_code INTEGER, exit_signal INTEGER,
    name TEXT, slurm_elapsed INTEGER, suspended INTEGER, ncpus INTEGER, nnodes INTEGER,
    ntasks INTEGER, nodelist TEXT,
    PRIMARY KEY (job, step_id, part)
) WITHOUT ROWID;

-- How far each node's idle line has come. Time without a record is a row of idle with revision 0.
CREATE TABLE idle_ends (
    node INTEGER PRIMARY KEY,
    start_ms INTEGER NOT NULL, steady_end_ms INTEGER NOT NULL, -- of its latest record
    until_ms INTEGER NOT NULL, gaps_until_ms INTEGER NOT NULL
);

-- Sums of a past hour, day or month, which store/rollups.h explains. All may be deleted: the server makes
-- them anew.
CREATE TABLE rollups (
    id INTEGER PRIMARY KEY,
    plan TEXT NOT NULL, is_of_idle INTEGER NOT NULL,
    time_from INTEGER NOT NULL, time_until INTEGER NOT NULL,
    version INTEGER                     -- of the program that made it; 0 meanwhile; NULL if outdated
);
CREATE INDEX rollups_by_time ON rollups (time_until);
CREATE TABLE rollup_sums (
    rollup INTEGER NOT NULL, uid INTEGER, account TEXT, partition TEXT, qos TEXT, node TEXT,
    packed BLOB NOT NULL                -- as report/model/rollup.c says
);
CREATE INDEX rollup_sums_by_rollup ON rollup_sums (rollup, node);
CREATE TABLE rollup_exceptions (
    rollup INTEGER NOT NULL, job INTEGER NOT NULL,
    PRIMARY KEY (rollup, job)
) WITHOUT ROWID;

CREATE TRIGGER rollup_deleted AFTER DELETE ON rollups BEGIN
    DELETE FROM rollup_sums WHERE rollup = old.id;
    DELETE FROM rollup_exceptions WHERE rollup = old.id;
END;

-- A row "inserted" here outdates the roll-ups that have a member with those times. None is longer
-- than 33 days.
CREATE VIEW changed_members (is_idle, first, last) AS SELECT 0, 0, 0 WHERE 0;
CREATE TRIGGER member_changed INSTEAD OF INSERT ON changed_members BEGIN
    UPDATE rollups SET version = NULL
    WHERE time_until BETWEEN new.last + 1 AND new.last + 33 * 86400 AND is_of_idle = new.is_idle
        AND time_from <= min(coalesce(new.first, new.last), new.last) AND version IS NOT NULL;
END;
CREATE TRIGGER job_inserted AFTER INSERT ON jobs WHEN new.time_end IS NOT NULL BEGIN
    INSERT INTO changed_members VALUES (0, new.time_start, new.time_end);
END;
CREATE TRIGGER job_updated AFTER UPDATE ON jobs
WHEN coalesce(old.time_end, new.time_end) IS NOT NULL BEGIN
    INSERT INTO changed_members VALUES (0, old.time_start, old.time_end);
    INSERT INTO changed_members VALUES (0, new.time_start, new.time_end);
END;
CREATE TRIGGER job_deleted AFTER DELETE ON jobs BEGIN
    INSERT INTO changed_members VALUES (0, old.time_start, old.time_end);
END;
CREATE TRIGGER idle_inserted AFTER INSERT ON idle BEGIN
    INSERT INTO changed_members VALUES (1, NULL, new.start_ms / 1000);
END;
CREATE TRIGGER idle_updated AFTER UPDATE ON idle BEGIN
    INSERT INTO changed_members VALUES (1, NULL, old.start_ms / 1000);
    INSERT INTO changed_members VALUES (1, NULL, new.start_ms / 1000);
END;
CREATE TRIGGER idle_deleted AFTER DELETE ON idle BEGIN
    INSERT INTO changed_members VALUES (1, NULL, old.start_ms / 1000);
END;

-- Idle time weighs as much as its node has cores now.
CREATE TRIGGER cores_changed AFTER UPDATE OF hardware ON nodes
WHEN old.version IS NOT NULL AND (SELECT cores FROM hardware WHERE id = old.hardware) IS NOT
    (SELECT cores FROM hardware WHERE id = new.hardware) BEGIN
    UPDATE rollups SET version = NULL WHERE is_of_idle;
END;

-- An hour of what steps held on a node, of which the site keeps nothing else: "measure = no".
CREATE TABLE unmeasured (
    start_ms INTEGER NOT NULL, node INTEGER NOT NULL,
    revision INTEGER NOT NULL, end_ms INTEGER NOT NULL, elapsed REAL NOT NULL,
    marks INTEGER, coverage BLOB, details BLOB,
    cpu_time REAL, memory_peak REAL, instructions REAL, cycles REAL, flops REAL, flops_dp REAL,
    flops_sp REAL, flops_scalar REAL, mem_bytes REAL, mem_read_bytes REAL, mem_write_bytes REAL,
    mem_others_bytes REAL, energy REAL, energy_package REAL, energy_dram REAL, energy_gpu REAL,
    core_time REAL, agent_time REAL,
    PRIMARY KEY (start_ms, node)
) WITHOUT ROWID;

-- What Slurm or a node still tells of this user's jobs until then is not stored: "db forget".
CREATE TABLE forgotten_users (uid INTEGER PRIMARY KEY, until INTEGER NOT NULL);

-- The jobs that "db import" has taken from sacct with all their steps, and what Slurm had counted
-- for those steps. A job's totals come from here only while it has no record.
CREATE TABLE imported_jobs (job INTEGER PRIMARY KEY, gpus INTEGER);
CREATE TABLE imported_steps (
    job INTEGER NOT NULL, step_id INTEGER NOT NULL, part INTEGER NOT NULL,
    cpu_ms INTEGER, system_ms INTEGER,
    max_rss INTEGER, total_rss INTEGER, -- of one task, and of all; NULL if too short to be sampled
    PRIMARY KEY (job, step_id, part)
) WITHOUT ROWID;
