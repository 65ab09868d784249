# A three-loop self-energy with two massive lines.
integralfamilies:
  - name: benz
    loop_momenta: [k1, k2, k3]
    top_level_sectors: [255]
    propagators:
      - ["k1", m2]
      - ["k2", m2]
      - ["k3", 0]
      - ["k1+p", 0]
      - ["k2+p", 0]
      - ["k1-k2", 0]
      - ["k2-k3", 0]
      - ["k1-k3", 0]
      - ["k3+p", 0]
