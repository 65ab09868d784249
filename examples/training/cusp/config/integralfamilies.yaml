# A two-loop correction to a cusp of two Wilson lines, which are linear.
integralfamilies:
  - name: cusp
    loop_momenta: [k1, k2]
    top_level_sectors: [63]
    propagators:
      - {bilinear: [[k1, v1], 1]}
      - {bilinear: [[k1, v2], 1]}
      - {bilinear: [[k2, v1], 1]}
      - {bilinear: [[k2, v2], 1]}
      - ["k1", 0]
      - ["k1-k2", 0]
      - ["k2", 0]
