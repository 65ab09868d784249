# The two-loop self-energy with three massive lines.
integralfamilies:
  - name: kite
    loop_momenta: [k1, k2]
    top_level_sectors: [31]
    propagators:
      - ["k1", m2]
      - ["k1+p", 0]
      - ["k2", 0]
      - ["k2+p", m2]
      - ["k1-k2", m2]
