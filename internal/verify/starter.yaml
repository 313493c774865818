# A test of your own consumer. Run it with: checker verify verify.yaml
version: 1
broker: sqs # or rabbitmq, servicebus
command: python3 consumer.py # runs in this file's folder

# Give our variables the names that your consumer reads.
# env:
#   ORDERS_QUEUE: ${QUEUE_URL}
#   PAYMENTS_API: ${EFFECT_URL}

# Your own message. {{id}} is a new UUID and {{number}} a new integer: put either
# wherever your producer puts the message's identity. {{text}} is any other content.
message:
  body: '{"id":"{{id}}","customer":"{{text}}","amount":5}'

# A throw-away database for each case, at DATABASE_URL.
# database:
#   kind: postgres # or sqlite
#   schema: schema.sql

# What each message must do exactly once.
effects:
  - http: true # a POST to EFFECT_URL that holds the id
  # - sql: SELECT order_id FROM payments
  # - sql: SELECT sum(balance) FROM accounts
  #   total: true
  #   each: 5
  # - command: cat "$STATE_DIR/processed.txt"
  # - output: true # a message to OUTPUT_QUEUE_URL or OUTPUT_QUEUE_NAME

sweep:
  late: 10s # make this longer than your consumer might remember a message
