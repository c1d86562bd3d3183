# The agent of `dagboard demo`. Whatever its goal, it asks a question, asks to run the tests, waits for a message,
# changes greet.sh, and changes it again each time that it is sent back.
. ./acp.sh

steps() { plan "$1" "Choose the greeting" "Run the tests" "Wait for your message" "Write the change"; }
board() { "$DAGBOARD_BIN" task "$@"; }

turn() {
    if [ -e greeting.txt ] && grep -q 'greeting.txt' greet.sh; then
        revise
    elif [ -e greeting.txt ]; then
        write_change
    elif [ -z "$DAGBOARD_ANSWER" ]; then
        steps 1
        board block "I follow a script, so I will make greet.sh greet by name. With which word?" \
            --option Hello --option Howdy
    else
        printf '%s\n' "$DAGBOARD_ANSWER" > greeting.txt
        steps 2
        if may_run "sh test.sh"; then sh test.sh >&2; else say "Then I leave the tests to the board."; fi
        steps 3
        # The message comes as the next prompt, once this turn has ended.
        until board show --json | grep -q '"heard"'; do sleep 0.2; done
    fi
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
    board complete "I heard your message. greet.sh now greets by name, with your word."
}

revise() {
    sed 's/^greet "\$1"$/greet "${1:-stranger}"/' greet.sh > greet.new && mv greet.new greet.sh
    board complete "I read your notes. A missing name is now a stranger."
}

serve
