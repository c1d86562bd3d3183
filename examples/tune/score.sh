# Scores a threshold, by default the kept one, on 2,000 samples
# whose labels follow their scores with some noise.
set -eu
[ -e "$DAGBOARD_DIR/../hurry" ] || sleep 2
awk -v threshold="${1:-$(cat threshold)}" 'BEGIN {
  state = 1
  for (sample = 0; sample < 2000; sample++) {
    state = (state * 16807) % 2147483647; score = state % 100
    state = (state * 16807) % 2147483647; noise = state % 7 - 3
    right += (score > threshold) == (score + noise > 71)
  }
  printf "{\"threshold\": %d, \"accuracy\": %.3f}\n", threshold, right / 2000
}'
