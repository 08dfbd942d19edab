-- Format 2. The columns of quantities and of their rates, and the view "records", are not here:
-- store/columns.c makes them from the table of quantities at each start.

-- The part of a record that one GPU, network port or file system had.
CREATE TABLE devices (
    job INTEGER NOT NULL, step_id INTEGER NOT NULL, node INTEGER NOT NULL,
    start_ms INTEGER NOT NULL,
    kind TEXT NOT NULL, name TEXT NOT NULL, model TEXT NOT NULL,
    quantities TEXT NOT NULL,           -- JSON, as in a record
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
