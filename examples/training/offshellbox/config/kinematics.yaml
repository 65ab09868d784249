kinematics:
  incoming_momenta: [p1, p2, p3, p4]
  momentum_conservation: [p4, -p1-p2-p3]
  kinematic_invariants: [[s, 2], [t, 2], [m2, 2]]
  scalarproduct_rules:
    - [[p1, p1], 0]
    - [[p2, p2], 0]
    - [[p3, p3], 0]
    - [[p4, p4], m2]
    - [[p1+p2, p1+p2], s]
    - [[p2+p3, p2+p3], t]
