# Reports the best of the round's trials, whose results are in the brief on stdin.
set -eu
[ -e hurry ] || sleep 1
set -- $(grep '^threshold ' | LC_ALL=C sort -k4 -n | tail -n 1)
"$DAGBOARD_BIN" task complete "$2 is best, at $4" --metadata "{\"accuracy\":$4,\"best_threshold\":$2}"
