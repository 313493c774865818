# Each message must add one row, and announce it by the row's own id.
database:
  kind: postgres
  schema: schema.sql
effects:
  - name: payment
    sql: SELECT message_id, id FROM payments
  - name: receipt
    output: true
    announces: payment
    key: payment
