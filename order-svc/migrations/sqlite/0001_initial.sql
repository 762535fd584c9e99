-- Times are microseconds since 1970.

-- Every commit takes its feed positions and order ids from this row.
CREATE TABLE counter (
    id       INTEGER PRIMARY KEY CHECK (id = 1),
    version  INTEGER NOT NULL,
    position INTEGER NOT NULL
) STRICT;
INSERT INTO counter VALUES (1, 0, 0);

CREATE TABLE orders (
    order_id       TEXT NOT NULL PRIMARY KEY, -- sorts in commit order
    version        INTEGER NOT NULL,
    stage          TEXT NOT NULL,    -- `state`, but OPEN for CREATING and AWAITING_PAYMENT
    state          TEXT NOT NULL,
    request_id     TEXT NOT NULL,
    customer_id    TEXT NOT NULL,
    currency       TEXT NOT NULL,
    fees           INTEGER NOT NULL,
    total          INTEGER NOT NULL,
    paid           INTEGER NOT NULL,
    refunded       INTEGER NOT NULL CHECK (refunded <= paid),
    refund_due     INTEGER NOT NULL,
    payment_id     TEXT,
    pay_by         INTEGER NOT NULL,
    create_time    INTEGER NOT NULL,
    update_time    INTEGER NOT NULL,
    open_return_id TEXT,
    marked         INTEGER,       -- if NULL, it has no row in `stock_updates`
    caller         TEXT NOT NULL, -- that made it
    traceparent    TEXT NOT NULL,
    last_actor     TEXT NOT NULL,
    last_event     TEXT NOT NULL,
    lines          TEXT NOT NULL, -- JSON
    note           TEXT NOT NULL,
    returns        TEXT,          -- JSON
    failure        TEXT           -- JSON
) STRICT;
CREATE INDEX orders_by_stage ON orders (stage, order_id);
CREATE INDEX orders_by_customer ON orders (customer_id, stage, order_id);
CREATE INDEX orders_to_expire ON orders (stage, pay_by) WHERE state = 'AWAITING_PAYMENT';
CREATE INDEX orders_with_refund_due ON orders (order_id) WHERE refund_due > 0;
CREATE INDEX orders_under_review ON orders (order_id) WHERE open_return_id IS NOT NULL;

-- The changes that inventory has yet to confirm. Most rows live for milliseconds.
CREATE TABLE stock_updates (
    order_id    TEXT PRIMARY KEY,
    version     INTEGER NOT NULL, -- the order's
    update_time INTEGER NOT NULL, -- the order's
    since       INTEGER NOT NULL,
    retry_at    INTEGER NOT NULL,
    pending     TEXT NOT NULL     -- JSON
) STRICT, WITHOUT ROWID;
CREATE INDEX stock_updates_to_retry ON stock_updates (retry_at);

-- Neither view leaves the planner a choice of which table to start from.
CREATE VIEW whole_orders AS
    SELECT *, CASE WHEN marked IS NOT NULL
        THEN (SELECT pending FROM stock_updates WHERE order_id = orders.order_id) END AS pending
    FROM orders;
CREATE VIEW pending_orders AS
    SELECT * FROM (SELECT order_id, retry_at, pending FROM stock_updates) CROSS JOIN orders USING (order_id);

-- From version 2. An order's first event, REQUESTED, is its own row in `orders`.
CREATE TABLE events (
    order_id    TEXT NOT NULL,
    version     INTEGER NOT NULL,
    position    INTEGER, -- NULL for FAILED, which the feed leaves out
    kind        TEXT NOT NULL,
    state       TEXT NOT NULL,
    refund_due  INTEGER NOT NULL,
    time        INTEGER NOT NULL,
    customer_id TEXT NOT NULL,
    currency    TEXT NOT NULL,
    caller      TEXT NOT NULL,
    trace_id    TEXT NOT NULL,
    reference   TEXT,
    details     TEXT, -- JSON
    PRIMARY KEY (order_id, version)
) STRICT, WITHOUT ROWID;
CREATE UNIQUE INDEX events_by_position ON events (position) WHERE position IS NOT NULL;
CREATE UNIQUE INDEX one_verdict_a_return ON events (reference) WHERE kind = 'RETURN_REVIEWED';
CREATE UNIQUE INDEX one_record_a_transfer ON events (reference, kind)
    WHERE kind IN ('PAYMENT_RECORDED', 'REFUND_RECORDED');
CREATE VIEW transfers AS SELECT * FROM events WHERE kind IN ('PAYMENT_RECORDED', 'REFUND_RECORDED');

-- A CreateOrder has its order's id as its outcome, and no time: it is kept for as long as the order.
CREATE TABLE requests (
    request_id  TEXT PRIMARY KEY,
    fingerprint INTEGER NOT NULL,
    create_time INTEGER,
    outcome     TEXT
) STRICT, WITHOUT ROWID;
CREATE INDEX requests_to_prune ON requests (create_time) WHERE create_time IS NOT NULL;
