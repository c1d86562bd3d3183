# Measures one threshold on 2,000 samples, whose labels follow their scores with some noise.
set -eu
[ -e hurry ] || sleep 2
awk -v threshold="$1" 'BEGIN {
  state = 1
  for (sample = 0; sample < 2000; sample++) {
    state = (state * 16807) % 2147483647; score = state % 100
    state = (state * 16807) % 2147483647; noise = state % 7 - 3
    right += (score > threshold) == (score + noise > 71)
  }
  printf "threshold %d scores %.3f\n", threshold, right / 2000
}'
