faults:
- kind: cut
  at: 300ms
  for: 100ms
  target: [c1, c2, c3]
  'on': ack
