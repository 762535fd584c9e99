-- Keys compare byte by byte (COLLATE "C"). An index whose condition is true of every row has it
-- to keep the planner from using that index for a look-up by key.

-- Every commit takes its turn at this row, and takes its feed positions from it.
CREATE TABLE counter (
    id       bigint PRIMARY KEY CHECK (id = 1),
    version  bigint NOT NULL,
    position bigint NOT NULL
);
INSERT INTO counter VALUES (1, 0, 0);

-- Rolls back a batch's one statement. It is STRICT, so it does nothing when given NULL.
CREATE FUNCTION fail_stale(missed bigint) RETURNS void STRICT LANGUAGE plpgsql AS $$
BEGIN
    RAISE serialization_failure USING MESSAGE = missed || ' rows no longer had the version loaded';
END $$;

-- Room on each page, and no index on what changes, let an update leave the indexes alone.
CREATE TABLE stock (
    sku         text COLLATE "C" NOT NULL,
    location    text COLLATE "C" NOT NULL,
    version     bigint NOT NULL,
    on_hand     bigint NOT NULL,
    reserved    bigint NOT NULL CHECK (reserved >= 0),
    update_time timestamptz NOT NULL,
    last_actor  text NOT NULL,
    PRIMARY KEY (sku, location)
) WITH (fillfactor = 50);
CREATE INDEX stock_by_location ON stock (location, sku) WHERE sku <> '';

CREATE TABLE reservations (
    version        bigint NOT NULL,
    owner_version  bigint NOT NULL,
    create_time    timestamptz NOT NULL,
    update_time    timestamptz NOT NULL,
    first_position bigint,        -- of its RESERVE movements, one a line; NULL if it never held anything
    reservation_id text COLLATE "C" PRIMARY KEY,
    state          text COLLATE "C" NOT NULL,
    lines          text NOT NULL, -- JSON
    owner          text NOT NULL, -- the caller that made it
    last_actor     text NOT NULL,
    refusal        text           -- JSON
);
CREATE INDEX reservations_by_state ON reservations (state, reservation_id) WHERE state IS NOT NULL;
CREATE INDEX reservations_to_prune ON reservations (create_time) WHERE first_position IS NULL;

CREATE TABLE movements (
    position         bigint PRIMARY KEY,
    version          bigint NOT NULL,
    on_hand          bigint NOT NULL,
    reserved         bigint NOT NULL,
    on_hand_delta    bigint NOT NULL,
    reserved_delta   bigint NOT NULL,
    time             timestamptz NOT NULL,
    reverses_version bigint,
    sku              text COLLATE "C" NOT NULL,
    location         text COLLATE "C" NOT NULL,
    kind             text COLLATE "C" NOT NULL,
    reservation_id   text COLLATE "C",
    reason           text NOT NULL,
    caller           text NOT NULL,
    actor            text NOT NULL,
    trace_id         text NOT NULL
);
CREATE UNIQUE INDEX movements_by_item ON movements (sku, location, version);
-- RESERVE movements are found through `reservations.first_position`, so a sale does not write here.
CREATE INDEX movements_by_reservation ON movements (reservation_id, position)
    WHERE reservation_id IS NOT NULL AND kind <> 'RESERVE';

CREATE TABLE requests (
    fingerprint bigint NOT NULL,
    create_time timestamptz NOT NULL,
    request_id  text COLLATE "C" PRIMARY KEY,
    outcome     text -- JSON
);
CREATE INDEX requests_to_prune ON requests (create_time);
