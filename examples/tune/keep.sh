# Writes down the best of the round's trials, whose results are in the brief on stdin.
set -eu
grep '^{"threshold"' | LC_ALL=C sort -k4 -n | tail -n 1 | sed 's/[^0-9]*\([0-9]*\).*/\1/' > threshold
echo "Kept $(cat threshold)."
