# The planar double box with one leg off shell.
integralfamilies:
  - name: offshellbox
    loop_momenta: [k1, k2]
    top_level_sectors: [127]
    propagators:
      - ["k1", 0]
      - ["k1+p1", 0]
      - ["k1+p1+p2", 0]
      - ["k2+p1+p2", 0]
      - ["k2-p4", 0]
      - ["k2", 0]
      - ["k1-k2", 0]
      - ["k1-p4", 0]
      - ["k2+p1", 0]
