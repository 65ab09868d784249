kinematics:
  incoming_momenta: [v1, v2]
  kinematic_invariants: [[c, 0]]
  scalarproduct_rules:
    - [[v1, v1], 1]
    - [[v2, v2], 1]
    - [[v1, v2], c]
