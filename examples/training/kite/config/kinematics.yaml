kinematics:
  incoming_momenta: [p]
  kinematic_invariants: [[s, 2], [m2, 2]]
  scalarproduct_rules:
    - [[p, p], s]
