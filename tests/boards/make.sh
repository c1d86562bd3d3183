#!/usr/bin/env bash
# Usage: tests/boards/make.sh BINARY FOLDER
# Makes a kept board in FOLDER: BINARY runs work that causes every kind of event, and the folder gets the board
# with what three verbs then print. The board of a released format is never made again. It needs tmux.
set -euo pipefail

binary=$(realpath "$1")
kept=$(realpath -m "$2")
library=$(realpath "$(dirname "$0")/../../examples/tour/acp.sh")
scratch=$(mktemp -d /tmp/kept.XXXXXX)
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/bin" "$scratch/project"
ln -s "$binary" "$scratch/bin/dagboard"
export PATH=$scratch/bin:/usr/bin:/bin HOME=$scratch
unset XDG_CONFIG_HOME XDG_STATE_HOME
cd "$scratch/project"
git init -q -b main
git config user.name dagboard
git config user.email dagboard@localhost
git commit -q --allow-empty -m start

run() { dagboard run "$@" --headless > /dev/null 2>&1 || true; }
until_status() { until dagboard show "$1" --json 2> /dev/null | grep -q "\"status\": \"$2\""; do sleep 0.05; done; }

cat > dagboard.toml <<'END'
defaults.workspace = "shared"
sandbox.enabled = false
agents.planner = { command = ["sh", "planner.sh"], can_spawn = true }
agents.judge = { command = ["sh", "judge.sh"] }
agents.limited = { command = ["sh", "-c", "[ $DAGBOARD_ATTEMPT -gt 1 ] || exit 75"] }
agents.live = { kind = "acp", command = ["sh", "live.sh"] }
agents.helper = { command = ["echo", "helped"] }
END
cat > planner.sh <<'END'
dagboard add --id "measure-$DAGBOARD_ATTEMPT" -- echo "{\"score\": $DAGBOARD_ATTEMPT}"
END
cat > judge.sh <<'END'
[ "$DAGBOARD_TASK" = judge-1 ] && result=blocked || result=satisfied
echo "{\"result\": \"$result\", \"explanation\": \"Is the score fair?\"}"
END
cat > delegate.sh <<'END'
{
  echo '{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"script","version":"1"}}}'
  echo '{"jsonrpc":"2.0","method":"notifications/initialized"}'
  echo '{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"delegate_task","arguments":{"goal":"Help","agent_type":"helper"}}}'
  until grep -qs helped answers; do sleep 0.05; done
} | dagboard mcp > answers
END
cat > work.yaml <<'END'
budget: {tokens: 1000}
defaults: {backoff: 10ms}
tasks:
  - id: asks
    run: |
      [ -n "$DAGBOARD_ANSWER" ] || exec dagboard task block "Which tone?" --option formal --option casual
      dagboard task progress writing; dagboard task usage --tokens 850 --cost 0.25
      dagboard task complete written --metadata '{"words": 3}'
  - {id: after, run: echo after, parents: [asks], verify: ["true"], review: true}
  - {id: fails, run: exit 2, max_attempts: 2}
  - {id: gives-up, run: "dagboard task block ''; dagboard task fail impossible"}
  - {id: limited, agent: limited, goal: Go on}
  - {id: delegates, can_spawn: true, run: sh delegate.sh}
  - {id: rechecked, can_spawn: true, verify: ["true"], run: "dagboard add --id late --parent gate -- true; dagboard task complete sent"}
  - {id: gate, ask: "Go on?"}
  - {id: strays, expects: execution, edits: [src], run: "printf 'STATUS: DONE\\nCHANGED_PATHS: notes.txt'"}
  - {id: critic, expects: review, verify: ["false"], run: "printf 'REVIEW_STATUS: NEEDS_WORK\\nFINDINGS: too slow'"}
  - {id: homeless, cwd: absent, run: "true"}
  - {id: by-hand, run: echo draft, verify: ["true"], review: true}
  - {id: left, workspace: worktree, run: echo left > same.txt}
  - {id: right, workspace: worktree, run: echo right > same.txt}
  - {id: joins, workspace: worktree, run: "true", parents: [left, right]}
  - {id: named, workspace: worktree, run: "touch named; dagboard task complete --commit-message 'Add named'"}
  - {id: dropped, workspace: worktree, run: touch half; exit 1, max_attempts: 1}
  - {id: leaves, run: "true", parents: [fails]}
  - {id: unwanted, run: "true", parents: [fails]}
END
run work.yaml
dagboard unblock asks --context formal
dagboard unblock gate --context yes
dagboard resolve by-hand --result "counted by hand"
sed -i '/id: leaves/d; s/tokens: 1000/tokens: 1001/; s/exit 2/exit 3/' work.yaml
run work.yaml
dagboard retry asks --context casual
run work.yaml
dagboard mission budget work --tokens 9000
dagboard mission budget work --task fails --cost 1
run work.yaml
dagboard approve after
dagboard resolve dropped --result "not needed"
dagboard merge left
dagboard merge right || true
dagboard cancel unwanted --reason "it left the plan"

cat > tune.yaml <<'END'
goal: Raise the score
coordinator: planner
rubric: {require: ["score >= 3"], text: It is fair., judge: judge}
END
run tune.yaml
dagboard mission revise tune --context "Measure again"
run tune.yaml
dagboard mission approve tune
run tune.yaml
dagboard unblock tune/coordinator --context "It is"
run tune.yaml
dagboard mission amend tune --require "score >= 2"

cp "$library" live.sh
cat >> live.sh <<'END'
turn() {
    plan 1 Tag Report
    may_run "git tag v$DAGBOARD_ATTEMPT" && may_run "git push" && dagboard task complete tagged
}
serve
END
echo 'tasks: [{id: tags, agent: live, goal: Tag it}]' > live.yaml
run live.yaml
dagboard approve tags --always --prefix "git tag"
dagboard run live.yaml --wait > /dev/null &
until dagboard show tags | grep -q "run git push"; do sleep 0.05; done
dagboard grants --revoke "$(dagboard grants | awk '$2 == "live" {print $1}')"
dagboard tell tags "Stop there" --interrupt
until dagboard show tags | grep -q "run git tag v2"; do sleep 0.05; done
dagboard cancel tags
wait

echo 'tasks: [{id: lead, can_spawn: true, run: "dagboard add --id slow -- sleep 60"}]' > stopped.yaml
run stopped.yaml &
until_status slow running
until_status lead todo
dagboard cancel lead
wait
dagboard retry lead
dagboard mission pause stopped --reason lunch
dagboard mission resume stopped
dagboard mission cancel stopped

dagboard add --id idea --hold -- true
dagboard add --id kept --hold -- true
dagboard release idea
dagboard cancel idea
dagboard archive idea lead
dagboard archive --undo lead

cat > away.yaml <<'END'
tasks:
  - {id: first, run: "true"}
  - {id: ahead, ask: Which?, parents: first}
  - {id: mute, agent: mute, goal: Say nothing, parents: ahead}
END
printf '[agents.mute]\ncommand = ["sh", "-c", "sleep 60"]\n' >> dagboard.toml
sed -i '1i quiet_after = "100ms"' dagboard.toml
dagboard submit away.yaml
dagboard unblock ahead --context This
run away.yaml &
until dagboard inbox | grep -q "mute is quiet"; do sleep 0.05; done
dagboard redo ahead --context That
dagboard cancel mute
wait

cat > assumed.yaml <<'END'
tasks:
  - {id: guessed, ask: Which?, assume: This}
  - {id: goes-on, parents: guessed, workspace: worktree, run: dagboard task assume Why? --answer Because --option No}
  - {id: waits, parents: guessed, run: "true"}
END
run assumed.yaml
dagboard unblock guessed --context That
run assumed.yaml

cat > spent.sh <<'END'
read -r brief
echo '{"type":"system","subtype":"init","session_id":"s","mcp_servers":[{"name":"board","status":"connected"}]}'
echo '{"type":"rate_limit_event","rate_limit_info":{"status":"allowed_warning","rateLimitType":"five_hour","utilization":0.85}}'
echo '{"type":"assistant","message":{},"error":"billing_error"}'
echo '{"type":"result","subtype":"success","is_error":true,"result":"Credit balance is too low"}'
END
sed -i '1i unasked_cost = 1' dagboard.toml
cat >> dagboard.toml <<'END'
[agents.spent]
kind = "claude"
command = ["sh", "spent.sh"]
fallback = ["junior"]
escalate = "helper"
[agents.junior]
command = ["false"]
END
cat > night.yaml <<'END'
tasks:
  - {id: handed, agent: spent, goal: Work, max_attempts: 1, budget: {cost: 5}}
  - id: spender
    can_spawn: true
    run: |
      [ "$DAGBOARD_ATTEMPT" = 1 ] || exit 0
      dagboard add --id dear -- dagboard task usage --cost 2
      dagboard add --id later --parent dear -- true
END
run night.yaml
dagboard mission resume night
run night.yaml

git init -q --bare ../remote
git push -q ../remote main
git remote add origin ../remote
sed -i '1i merge.pr = ["echo", "https://example.invalid/pull/1"]' dagboard.toml
dagboard pr named

cat >> dagboard.toml <<'END'
[agents.reviewer]
command = ["echo", "- proved:1: Say more"]
END
echo 'tasks: [{id: proved, workspace: worktree, verify: ["true"], run: echo code > proved}]' > proof.yaml
run proof.yaml
dagboard prove proved --hunks
screen() { tmux -S "$scratch/tmux" -f /dev/null "$@"; }
screen new-session -d -x 100 -y 30 dagboard
until screen capture-pane -p | grep -q Board; do sleep 0.05; done
screen send-keys 1 /proved Enter Enter
until screen capture-pane -p | grep -q +code; do sleep 0.05; done
screen send-keys R
until dagboard events --json | grep -q task_remarked && dagboard events --json | grep -q task_rehearsed; do sleep 0.1; done
dagboard stop --now
screen kill-server

printf -- '- [x] 1. Dig\n- [ ] 2. Plant\n- [ ]* 3. Mulch\n- [ ] 4. Water\n' > TODO.md
dagboard import TODO.md --hold
printf -- '- [x] 1. Dig\n- [x] 3. Plant\n- [ ]* 4. Mulch\n' > TODO.md
dagboard sync

rm -rf "$kept"
mkdir -p "$kept/board"
dagboard list --json > "$kept/list.json"
dagboard mission list --json > "$kept/missions.json"
dagboard events --json > "$kept/events.jsonl"
cp -r .dagboard/{journal.jsonl,seal.json,store} "$kept/board"
