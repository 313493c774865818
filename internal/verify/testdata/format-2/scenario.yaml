version: 1
name: verify
broker: sqs
command: [./consumers, publish-then-commit]
dir: .
instances: 1
guarantee: exactly-once
seed: 1
queue:
  lease: 2s
output:
  lease: 5m0s
message:
  body: '{"id":"{{id}}","customer":"{{text}}","amount":5}'
database:
  kind: postgres
  schema: |
    CREATE TABLE payments (id serial PRIMARY KEY, message_id text NOT NULL, amount int NOT NULL);
    CREATE TABLE inbox (key text PRIMARY KEY, marked timestamptz NOT NULL DEFAULT now());
    CREATE TABLE outbox (message_id text PRIMARY KEY, body bytea NOT NULL);
effects:
- name: payment
  sql: SELECT message_id, id FROM payments
- name: receipt
  output: true
  key: payment
  announces: payment
sweep:
  late: 10s
  chaos: 5s
  start: 30s
  patience: 20s
  settle: 3s
  grace: 3s
command_given: true
