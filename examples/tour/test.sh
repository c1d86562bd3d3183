sh greet.sh Ada
for test in tests/*.sh; do
    [ ! -e "$test" ] || sh "$test" || exit 1
done
