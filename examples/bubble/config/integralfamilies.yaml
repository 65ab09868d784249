# The one-loop self-energy with two lines of equal mass.
integralfamilies:
  - name: bubble
    loop_momenta: [k]
    top_level_sectors: [3]
    propagators:
      - ["k", m2]
      - ["k+p", m2]
