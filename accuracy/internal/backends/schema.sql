-- store
CREATE TABLE customers AS SELECT i AS id, 'Customer ' || i AS name FROM generate_series(1, 5000) i;
CREATE TABLE products AS SELECT i AS id, 'Product ' || i AS name, 199 + i % 50 * 100 AS cents FROM generate_series(1, 5000) i;
CREATE TABLE orders AS
  SELECT i AS id, 1 + i * 37 % 5000 AS customer_id, 'ORD-' || upper(md5(i::text)) AS reference, 500 + i % 9000 AS cents
  FROM generate_series(1, 900000) i;
CREATE TABLE cart_items AS SELECT 7 AS cart_id, i * 31 AS product_id, 1 + i % 3 AS quantity FROM generate_series(1, 18) i;
CREATE TABLE invoices (id serial PRIMARY KEY, customer_id int, cents int);
ALTER TABLE customers ADD PRIMARY KEY (id);
ALTER TABLE products ADD PRIMARY KEY (id);
ALTER TABLE orders ADD PRIMARY KEY (id);
CREATE INDEX ON orders (reference);
CREATE TABLE revenue_summary AS SELECT sum(cents)::bigint AS cents FROM orders;
-- The pause stands for reading cold pages from a disk, which takes time and no CPU.
CREATE VIEW revenue_live AS SELECT cents FROM revenue_summary, pg_sleep(0.2);

-- forum
CREATE TABLE users AS SELECT i::bigint AS id, 'user' || i AS name FROM generate_series(1, 2000) i;
CREATE TABLE threads AS SELECT i::bigint AS id, (1 + i * 13 % 2000)::bigint AS author_id, 'Thread ' || i AS title FROM generate_series(1, 3000) i;
CREATE TABLE posts AS
  SELECT i::bigint AS id, (1 + i % 3000)::bigint AS thread_id, (1 + i * 7 % 1999)::bigint AS author_id, 'Post ' || i AS body
  FROM generate_series(1, 30000) i;
ALTER TABLE users ADD PRIMARY KEY (id);
ALTER TABLE threads ADD PRIMARY KEY (id);
CREATE INDEX ON posts (thread_id);

-- dispatch
CREATE TABLE addresses AS SELECT i AS id, i || ' Harbour Road' AS street FROM generate_series(1, 5000) i;
CREATE TABLE stops AS SELECT i / 40 AS round_id, i % 40 AS position, 1 + i * 11 % 5000 AS address_id FROM generate_series(0, 3999) i;
ALTER TABLE addresses ADD PRIMARY KEY (id);
ALTER TABLE stops ADD PRIMARY KEY (round_id, position);

-- ledger
CREATE TABLE accounts AS SELECT i AS id, 'Account ' || i AS holder, i * 125 AS cents FROM generate_series(1, 2000) i;
CREATE TABLE transfers AS SELECT i AS id, 1 + i % 200 AS payer, 1 + i * 17 % 1999 AS payee, 100 + i % 900 AS cents FROM generate_series(1, 20000) i;
ALTER TABLE accounts ADD PRIMARY KEY (id);
CREATE INDEX ON transfers (payer, id);
