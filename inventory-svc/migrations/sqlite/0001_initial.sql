-- Times are microseconds since 1970.

-- Every commit takes its feed positions from this row.
CREATE TABLE counter (
    id       INTEGER PRIMARY KEY CHECK (id = 1),
    version  INTEGER NOT NULL,
    position INTEGER NOT NULL
) STRICT;
INSERT INTO counter VALUES (1, 0, 0);

CREATE TABLE stock (
    sku         TEXT NOT NULL,
    location    TEXT NOT NULL,
    version     INTEGER NOT NULL,
    on_hand     INTEGER NOT NULL,
    reserved    INTEGER NOT NULL CHECK (reserved >= 0),
    update_time INTEGER NOT NULL,
    last_actor  TEXT NOT NULL,
    PRIMARY KEY (sku, location)
) STRICT, WITHOUT ROWID;
CREATE INDEX stock_by_location ON stock (location, sku);

CREATE TABLE reservations (
    reservation_id TEXT PRIMARY KEY,
    version        INTEGER NOT NULL,
    state          TEXT NOT NULL,
    owner_version  INTEGER NOT NULL,
    create_time    INTEGER NOT NULL,
    update_time    INTEGER NOT NULL,
    first_position INTEGER,       -- of its RESERVE movements, one a line; NULL if it never held anything
    owner          TEXT NOT NULL, -- the caller that made it
    last_actor     TEXT NOT NULL,
    lines          TEXT NOT NULL, -- JSON
    refusal        TEXT           -- JSON
) STRICT, WITHOUT ROWID;
CREATE INDEX reservations_by_state ON reservations (state, reservation_id);
CREATE INDEX reservations_to_prune ON reservations (create_time) WHERE first_position IS NULL;

CREATE TABLE movements (
    position         INTEGER PRIMARY KEY,
    sku              TEXT NOT NULL,
    location         TEXT NOT NULL,
    version          INTEGER NOT NULL,
    kind             TEXT NOT NULL,
    on_hand          INTEGER NOT NULL,
    reserved         INTEGER NOT NULL,
    on_hand_delta    INTEGER NOT NULL,
    reserved_delta   INTEGER NOT NULL,
    time             INTEGER NOT NULL,
    reservation_id   TEXT,
    reverses_version INTEGER,
    reason           TEXT NOT NULL,
    caller           TEXT NOT NULL,
    actor            TEXT NOT NULL,
    trace_id         TEXT NOT NULL
) STRICT;
CREATE UNIQUE INDEX movements_by_item ON movements (sku, location, version);
-- RESERVE movements are found through `reservations.first_position`, so a sale does not write here.
CREATE INDEX movements_by_reservation ON movements (reservation_id, position)
    WHERE reservation_id IS NOT NULL AND kind <> 'RESERVE';

CREATE TABLE requests (
    request_id  TEXT PRIMARY KEY,
    fingerprint INTEGER NOT NULL,
    create_time INTEGER NOT NULL,
    outcome     TEXT -- JSON
) STRICT, WITHOUT ROWID;
CREATE INDEX requests_to_prune ON requests (create_time);
