# The massless three-loop ladder vertex.
integralfamilies:
  - name: laddervertex
    loop_momenta: [k1, k2, k3]
    top_level_sectors: [511]
    propagators:
      - ["k1+p1", 0]
      - ["k1-p2", 0]
      - ["k2+p1", 0]
      - ["k2-p2", 0]
      - ["k3+p1", 0]
      - ["k3-p2", 0]
      - ["k1-k2", 0]
      - ["k2-k3", 0]
      - ["k3", 0]
      - ["k1", 0]
      - ["k2", 0]
      - ["k1-k3", 0]
