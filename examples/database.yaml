# Each message must add one row.
database:
  kind: postgres
  schema: schema.sql
effects:
  - name: payment
    sql: SELECT message_id FROM payments
