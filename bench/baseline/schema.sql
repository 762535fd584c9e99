-- What a team would write by hand instead of Tandem: the same three durable steps for an order, each
-- one prepared statement, with no service and no RPC in between.
CREATE TABLE shelf (
    sku      text COLLATE "C" PRIMARY KEY,
    on_hand  bigint NOT NULL,
    reserved bigint NOT NULL DEFAULT 0 CHECK (reserved <= on_hand),
    version  bigint NOT NULL DEFAULT 1
) WITH (fillfactor = 70);
INSERT INTO shelf (sku, on_hand) SELECT 'item-' || n, 1000000000 FROM generate_series(1, 100000) n;
ANALYZE shelf;

CREATE TABLE purchase (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    request_id  text COLLATE "C" NOT NULL UNIQUE,
    customer_id text COLLATE "C" NOT NULL,
    skus        text[] NOT NULL,
    version     bigint NOT NULL DEFAULT 1,
    deadline    timestamptz NOT NULL DEFAULT now() + interval '10 seconds'
);
CREATE INDEX ON purchase (customer_id, id);
CREATE INDEX ON purchase (deadline);

CREATE TABLE purchase_event (
    position    bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    purchase_id bigint NOT NULL,
    version     bigint NOT NULL,
    time        timestamptz NOT NULL DEFAULT now(),
    UNIQUE (purchase_id, version)
);

CREATE TABLE hold (purchase_id bigint PRIMARY KEY, skus text[] NOT NULL);

CREATE TABLE shelf_movement (
    position    bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    sku         text COLLATE "C" NOT NULL,
    version     bigint NOT NULL,
    purchase_id bigint NOT NULL,
    time        timestamptz NOT NULL DEFAULT now(),
    UNIQUE (sku, version)
);

-- Items are taken in order, so that two buyers cannot deadlock. The CHECK refuses an oversale.
CREATE PROCEDURE take(buyer bigint, wanted text[]) LANGUAGE plpgsql AS $$
DECLARE
    item text;
    produced bigint;
BEGIN
    -- First, so that the items stay locked for as short a time as can be.
    INSERT INTO hold VALUES (buyer, wanted);
    FOREACH item IN ARRAY ARRAY(SELECT sku FROM unnest(wanted) sku ORDER BY sku) LOOP
        UPDATE shelf SET reserved = reserved + 1, version = version + 1 WHERE sku = item
        RETURNING version INTO STRICT produced;
        INSERT INTO shelf_movement (sku, version, purchase_id) VALUES (item, produced, buyer);
    END LOOP;
END $$;
