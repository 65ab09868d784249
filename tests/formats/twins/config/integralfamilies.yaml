# One triangle with a heavy line, written twice with other routings and orders.
integralfamilies:
  - name: A
    loop_momenta: [l]
    propagators: [[l, M], [l+q1, 0], [l+q1+q2, 0]]
  - name: B
    loop_momenta: [l]
    propagators: [[l, 0], [l+q2, 0], [l-q1, M]]
