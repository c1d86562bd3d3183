# Plans one round: three trials, and a task that keeps the best. The brief on stdin has the last
# measure. The further that fell short, the wider the next search.
set -eu
brief=$(cat)
accuracy=$(printf '%s\n' "$brief" | sed -n 's/^accuracy is \([0-9.]*\),.*/\1/p' | tail -n 1)
best=$(printf '%s\n' "$brief" | sed -n 's/.*"threshold": \([0-9]*\).*/\1/p' | tail -n 1)
centre=${best:-30}
step=$(awk -v accuracy="${accuracy:-0.7}" 'BEGIN { print int((1 - accuracy) * 60) + 1 }')
turn=$DAGBOARD_ATTEMPT

set --
for threshold in $((centre - step)) $centre $((centre + step)); do
  id=$("$DAGBOARD_BIN" add --id "try-$turn-$threshold" --goal "Try $threshold" -- sh score.sh "$threshold")
  set -- "$@" --parent "$id"
done
"$DAGBOARD_BIN" add --id "keep-$turn" --goal "Keep the best" --set workspace=worktree "$@" -- sh keep.sh > /dev/null
echo "Searching $step either side of $centre."
