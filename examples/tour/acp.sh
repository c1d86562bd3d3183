# Just enough of the Agent Client Protocol for a scripted agent. Define `turn`, which gets each prompt as a line
# of JSON, and then call `serve`. No text given to these functions may hold a quote or a backslash.

send() { printf '{"jsonrpc":"2.0",%s}\n' "$1"; }
update() { send "\"method\":\"session/update\",\"params\":{\"sessionId\":\"$session\",\"update\":{$1}}"; }
say() { update "\"sessionUpdate\":\"agent_message_chunk\",\"content\":{\"type\":\"text\",\"text\":\"$1\"}"; }

# Usage: plan N STEP...   It is now on the Nth step.
plan() {
    current=$1 number=0 entries=
    shift
    for step; do
        number=$((number + 1)) status=pending
        [ "$number" -lt "$current" ] && status=completed
        entries="$entries${entries:+,}{\"content\":\"$step\",\"status\":\"$status\"}"
    done
    update "\"sessionUpdate\":\"plan\",\"entries\":[$entries]"
}

# Asks to run a command, and succeeds if that is granted.
may_run() { may "\"kind\":\"execute\",\"title\":\"$1\""; }

# The same for any tool call, given as its fields in JSON.
may() {
    requests=$((requests + 1))
    call="{\"toolCallId\":\"$requests\",$1}"
    options='[{"optionId":"yes","kind":"allow_once"},{"optionId":"no","kind":"reject_once"}]'
    send "\"id\":$requests,\"method\":\"session/request_permission\",\"params\":{\"toolCall\":$call,\"options\":$options}"
    while read -r answer; do
        case $answer in
            *'"optionId":"yes"'*) return 0 ;;
            *'"outcome"'*) return 1 ;;
        esac
    done
    exit
}

serve() {
    session=scripted-$DAGBOARD_TASK requests=0
    while read -r line; do
        id=${line#*\"id\":}
        id=${id%%,*}
        case $line in
            *'"method":"session/prompt"'*)
                turn "$line"
                send "\"id\":$id,\"result\":{\"stopReason\":\"end_turn\"}"
                ;;
            *'"method":"session/cancel"'*) ;;
            *) send "\"id\":$id,\"result\":{\"protocolVersion\":1,\"agentCapabilities\":{\"loadSession\":true},\"sessionId\":\"$session\"}" ;;
        esac
    done
}
