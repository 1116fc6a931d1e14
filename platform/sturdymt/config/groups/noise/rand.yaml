kind: rand
