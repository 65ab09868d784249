# The massless two-loop triangle-box of arXiv:2604.05034. m1, m2 and m3 are the squares of its three legs.
integralfamilies:
  - name: trianglebox
    loop_momenta: [k1, k2]
    top_level_sectors: [63]
    propagators:
      - ["k1", 0]
      - ["k2", 0]
      - ["k1+k2", 0]
      - ["k1+p1", 0]
      - ["k2+p3", 0]
      - ["k2-p1", 0]
      - ["k1+p3", 0]  # numerator only
