# The non-planar two-loop vertex, with a massive loop.
integralfamilies:
  - name: crossedvertex
    loop_momenta: [k1, k2]
    top_level_sectors: [63]
    propagators:
      - ["k1+p1", 0]
      - ["k1-p2", 0]
      - ["k2", m2]
      - ["k2+p1", m2]
      - ["k1-k2", m2]
      - ["k1-k2-p2", m2]
      - ["k1", 0]
