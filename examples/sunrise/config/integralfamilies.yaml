# The two-loop sunrise with three lines of equal mass.
integralfamilies:
  - name: sunrise
    loop_momenta: [k1, k2]
    top_level_sectors: [7]
    propagators:
      - ["k1", m2]
      - ["k2", m2]
      - ["k1+k2-p", m2]
      - ["k1-p", 0]  # numerator only
      - ["k2-p", 0]  # numerator only
