kinematics:
  incoming_momenta: [q1, q2]
  kinematic_invariants: [[Q, 2], [M, 2]]
  scalarproduct_rules:
    - [[q1, q1], M]
    - [[q2, q2], Q]
    - [[q1+q2, q1+q2], M]
