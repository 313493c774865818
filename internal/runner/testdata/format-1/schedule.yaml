faults:
- kind: crash
  at: 198ms
  for: 200ms
  target: [c1, c2, c3]
  'on': ack-reply
- kind: black-hole
  at: 581ms
  for: 400ms
  target: [c1, c2, c3]
  direction: to-client
- kind: black-hole
  at: 1.131s
  for: 300ms
  target: [c1, c2, c3]
  'on': ack-reply
- kind: black-hole
  at: 1.552s
  for: 300ms
  target: [c1, c2, c3]
  'on': ack-reply
