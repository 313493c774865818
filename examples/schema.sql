CREATE TABLE payments (id serial PRIMARY KEY, message_id text NOT NULL, amount int NOT NULL);
CREATE TABLE inbox (key text PRIMARY KEY, marked timestamptz NOT NULL DEFAULT now());
CREATE TABLE outbox (message_id text PRIMARY KEY, body bytea NOT NULL);
