kinematics:
  incoming_momenta: [p1, p2]
  outgoing_momenta: [p3]
  momentum_conservation: [p3, p1+p2]
  kinematic_invariants:
    - [m1, 2]
    - [m2, 2]
    - [m3, 2]
  scalarproduct_rules:
    - [[p1, p1], m1]
    - [[p2, p2], m2]
    - [[p3, p3], m3]
