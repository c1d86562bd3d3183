[ -n "$(sh greet.sh Ada)" ] && echo "1 test passed"
