# The massless planar pentagon-box with five light-like legs.
integralfamilies:
  - name: pentagonbox
    loop_momenta: [k1, k2]
    top_level_sectors: [255]
    propagators:
      - ["k1", 0]
      - ["k1+p1", 0]
      - ["k1+p1+p2", 0]
      - ["k1+p1+p2+p3", 0]
      - ["k2+p1+p2+p3", 0]
      - ["k2-p5", 0]
      - ["k2", 0]
      - ["k1-k2", 0]
      - ["k1-p5", 0]  # numerator only
      - ["k2+p1", 0]  # numerator only
      - ["k2+p1+p2", 0]  # numerator only
