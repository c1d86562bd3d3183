# The other work of `dagboard demo`. It passes by itself, and fails together with the agent's first change.
mkdir -p tests
echo 'sh greet.sh' > welcome.sh
cat > tests/welcome.sh <<'END'
case $(sh welcome.sh) in
    '' | *', !') echo "welcome.sh greets nobody"; exit 1 ;;
esac
END
echo "welcome.sh greets a visitor who has no name."
