# The agent of `dagboard demo`. Whatever its goal, it assumes an answer, asks to run the tests, waits for a message,
# changes greet.sh, and changes it again each time that it is sent back.
. ./acp.sh

steps() { plan "$1" "Choose the greeting" "Run the tests" "Wait for your message" "Write the change"; }
board() { "$DAGBOARD_BIN" task "$@"; }
count() { board show --json | grep -c "$1"; }

turn() {
    if [ -e welcome.sh ]; then
        mend_clash
    elif grep -q 'greeting.txt' greet.sh; then
        revise
    elif [ ! -e greeting.txt ]; then
        prepare
    else
        write_change
    fi
}

# A model would go on at once. This waits at each step, so that the tour keeps its order.
prepare() {
    steps 1
    board assume "I follow a script, so greet.sh will greet by name. With which word?" --answer Hello --option Howdy
    until [ "$(count '"state": "open"')" = 0 ]; do sleep 0.2; done
    word=$(board show --json | sed -n 's/.*"correction": "\(.*\)".*/\1/p')
    printf '%s\n' "${word:-Hello}" > greeting.txt
    steps 2
    if may_run "sh test.sh"; then sh test.sh >&2; else say "Then I leave the tests to the board."; fi
    steps 3
    # A correction is a message too. Both come as prompts, once this turn has ended.
    until [ "$(count '"heard"')" -gt "$(count '"state": "corrected"')" ]; do sleep 0.2; done
}

write_change() {
    steps 4
    cat > greet.sh <<'END'
# Greets whoever is named.
greet() {
    word=$(cat greeting.txt)
    echo "$word, $1!"
}

greet "$1"
END
    mkdir -p tests
    echo 'sh greet.sh Ada | grep Ada' > tests/name.sh
    board complete "I heard your message. greet.sh now greets by name, and a test says so."
}

revise() {
    echo '# The word is in greeting.txt.' >> greet.sh
    board complete "I read your notes, and said where the word comes from."
}

mend_clash() {
    sed 's/^greet "\$1"$/greet "${1:-stranger}"/' greet.sh > greet.new && mv greet.new greet.sh
    board complete "welcome.sh gives no name, so a missing name is now a stranger."
}

serve
