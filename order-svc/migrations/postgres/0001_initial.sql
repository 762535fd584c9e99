-- Keys compare byte by byte (COLLATE "C"). An index that is partial on a NOT NULL column holds every
-- row: the condition keeps the planner from using it for a look-up by key while the table is small.

-- Every commit takes its turn at this row, and takes its feed positions and order ids from it.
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

-- Each order is updated moments after its insert. With room on its page, and with `stage` indexed in
-- place of `state`, that update leaves every index alone.
CREATE TABLE orders (
    version        bigint NOT NULL,
    fees           bigint NOT NULL,
    total          bigint NOT NULL,
    paid           bigint NOT NULL,
    refunded       bigint NOT NULL CHECK (refunded <= paid),
    refund_due     bigint NOT NULL,
    pay_by         timestamptz NOT NULL,
    create_time    timestamptz NOT NULL,
    update_time    timestamptz NOT NULL,
    marked         bigint,                       -- if NULL, it has no row in `stock_updates`
    order_id       text COLLATE "C" PRIMARY KEY, -- sorts in commit order
    stage          text COLLATE "C" NOT NULL,    -- `state`, but OPEN for CREATING and AWAITING_PAYMENT
    state          text COLLATE "C" NOT NULL,
    request_id     text COLLATE "C" NOT NULL,
    customer_id    text COLLATE "C" NOT NULL,
    currency       text NOT NULL,
    caller         text NOT NULL, -- that made it
    traceparent    text NOT NULL,
    last_actor     text NOT NULL,
    last_event     text NOT NULL,
    lines          text NOT NULL, -- JSON
    note           text NOT NULL,
    payment_id     text,
    returns        text,          -- JSON
    open_return_id text,
    failure        text           -- JSON
) WITH (fillfactor = 47);
-- Their keys hardly ever repeat, so a search for duplicates before each page split would be wasted.
CREATE INDEX orders_by_stage ON orders (stage, order_id)
    WITH (deduplicate_items = off) WHERE stage IS NOT NULL;
CREATE INDEX orders_by_customer ON orders (customer_id, stage, order_id)
    WITH (deduplicate_items = off) WHERE customer_id IS NOT NULL;
CREATE INDEX orders_to_expire ON orders (pay_by) WHERE stage = 'OPEN';
CREATE INDEX orders_with_refund_due ON orders (order_id) WHERE refund_due > 0;
CREATE INDEX orders_under_review ON orders (order_id) WHERE open_return_id IS NOT NULL;

-- The changes that inventory has yet to confirm. Most rows live for milliseconds. As columns of `orders`,
-- each confirmation would write the whole order and its index entries again.
CREATE TABLE stock_updates (
    version     bigint NOT NULL,      -- the order's
    update_time timestamptz NOT NULL, -- the order's
    since       timestamptz NOT NULL,
    retry_at    timestamptz NOT NULL,
    order_id    text COLLATE "C" PRIMARY KEY,
    pending     text NOT NULL         -- JSON
) WITH (vacuum_truncate = off); -- which would lock writers out
CREATE INDEX stock_updates_to_retry ON stock_updates (retry_at) WHERE retry_at IS NOT NULL;

-- Neither view leaves the planner a choice of which table to start from.
CREATE VIEW whole_orders AS
    SELECT *, ctid, CASE WHEN marked IS NOT NULL
        THEN (SELECT pending FROM stock_updates WHERE order_id = orders.order_id) END AS pending
    FROM orders;
CREATE VIEW pending_orders AS
    SELECT * FROM (SELECT order_id, retry_at, pending FROM stock_updates) u
    JOIN LATERAL (SELECT * FROM orders WHERE order_id = u.order_id LIMIT 1) o USING (order_id);

-- From version 2. An order's first event, REQUESTED, is its own row in `orders`.
CREATE TABLE events (
    version     bigint NOT NULL,
    refund_due  bigint NOT NULL,
    time        timestamptz NOT NULL,
    position    bigint, -- NULL for FAILED, which the feed leaves out
    order_id    text COLLATE "C" NOT NULL,
    kind        text COLLATE "C" NOT NULL,
    state       text NOT NULL,
    customer_id text NOT NULL,
    currency    text NOT NULL,
    caller      text NOT NULL,
    trace_id    text NOT NULL,
    reference   text COLLATE "C",
    details     text, -- JSON
    PRIMARY KEY (order_id, version)
);
CREATE UNIQUE INDEX events_by_position ON events (position) WHERE position IS NOT NULL;
CREATE UNIQUE INDEX one_verdict_a_return ON events (reference) WHERE kind = 'RETURN_REVIEWED';
CREATE UNIQUE INDEX one_record_a_transfer ON events (reference, kind)
    WHERE kind IN ('PAYMENT_RECORDED', 'REFUND_RECORDED');
CREATE VIEW transfers AS SELECT * FROM events WHERE kind IN ('PAYMENT_RECORDED', 'REFUND_RECORDED');

-- A CreateOrder has its order's id as its outcome, and no time: it is kept for as long as the order.
CREATE TABLE requests (
    fingerprint bigint NOT NULL,
    create_time timestamptz,
    request_id  text COLLATE "C" PRIMARY KEY,
    outcome     text
);
CREATE INDEX requests_to_prune ON requests (create_time) WHERE create_time IS NOT NULL;
