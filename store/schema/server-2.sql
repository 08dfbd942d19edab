-- Format 2. The columns of quantities and of their rates, and the view "records", are not here:
-- store/columns.c makes them from the table of quantities at each start.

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

-- The names that the cluster had before the one in meta. Jobs keep the name that it had then.
CREATE TABLE former_clusters (until INTEGER PRIMARY KEY, name TEXT NOT NULL);

-- What a job or step was given, used or not, over its "elapsed". NULL in rows of format 1.
ALTER TABLE jobs ADD COLUMN cpu_seconds REAL;           -- of CPUs as Slurm counts them
ALTER TABLE jobs ADD COLUMN core_seconds REAL;
ALTER TABLE jobs ADD COLUMN cores_are_estimated INTEGER;
ALTER TABLE jobs ADD COLUMN smt_seconds REAL;           -- of cpu_time, on cores' further threads
ALTER TABLE steps ADD COLUMN cpu_seconds REAL;
ALTER TABLE steps ADD COLUMN core_seconds REAL;
ALTER TABLE steps ADD COLUMN cores_are_estimated INTEGER;
ALTER TABLE steps ADD COLUMN smt_seconds REAL;
ALTER TABLE stored_records ADD COLUMN steady_ms INTEGER; -- its start by the node's steady clock
ALTER TABLE stored_records ADD COLUMN job_cpus INTEGER;  -- the job's on the node; 0 if not known

-- sacct has a row for each size of a job. The last has all of the job's steps, records and totals.
ALTER TABLE jobs ADD COLUMN resized_to INTEGER;         -- in an earlier row, the id of the last
ALTER TABLE steps ADD COLUMN listed_under INTEGER;      -- the earlier row, if sacct lists it there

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
