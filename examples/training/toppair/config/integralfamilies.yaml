# A planar double box for the production of two heavy quarks.
integralfamilies:
  - name: toppair
    loop_momenta: [k1, k2]
    top_level_sectors: [127]
    propagators:
      - ["k1", 0]
      - ["k1+p1", 0]
      - ["k1+p1+p2", 0]
      - ["k2+p1+p2", 0]
      - ["k2-p4", m2]
      - ["k2", 0]
      - ["k1-k2", 0]
      - ["k1-p4", m2]
      - ["k2+p1", 0]
