#!/usr/bin/env bash
# Usage: tests/boards/make-worktrees.sh BINARY FORMAT
# Makes tests/boards/format-FORMAT-worktrees.tar.xz: a repository whose board BINARY has left with work in every state
# of merging, and what `diff` then printed of each task. That of a released format is never made again.
set -euo pipefail

binary=$(realpath "$1")
format=$2
kept=$(realpath "$(dirname "$0")")/format-$format-worktrees.tar.xz
scratch=$(mktemp -d /tmp/kept.XXXXXX)
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/bin" "$scratch/project" "$scratch/diffs"
ln -s "$binary" "$scratch/bin/dagboard"
export PATH=$scratch/bin:/usr/bin:/bin HOME=$scratch
unset XDG_CONFIG_HOME XDG_STATE_HOME
cd "$scratch/project"
git init -q -b main --template=
git config user.name dagboard
git config user.email dagboard@localhost

run() { dagboard run plan.yaml --headless > /dev/null 2>&1 || true; }
commit() { echo "$2" > "$1" && git add "$1" && git commit -qm "Change $1"; }

cat > dagboard.toml <<'END'
agents.dev = { kind = "command", command = ["sh", "dev.sh"] }
END
cat > dev.sh <<'END'
case $DAGBOARD_ATTEMPT in
1) echo task > version ;;
2) echo begun > notes; dagboard task block "Which version?" ;;
*) grep -q '^<<<<<<<' version && echo mended > version ;;
esac
END
cat > plan.yaml <<'END'
defaults: {workspace: worktree}
tasks:
  - {id: parent, run: echo one > count}
  - {id: child, parents: [parent], run: echo two > count; echo child > child}
  - {id: landed, run: echo landed > landed}
  - {id: follows, parents: [landed], run: echo followed >> landed}
  - {id: left, run: echo left > side}
  - {id: right, run: echo right > side}
  - {id: joins, parents: [left, right], run: cp side joined}
  - {id: reviewed, review: true, run: echo own > own; git add own; git commit -qm Own; echo rest > rest}
  - {id: queued, run: echo queued > queued}
  - {id: mended, agent: dev, goal: Bump the version}
END
git add . && commit version 0
run
echo both > "$(dagboard diff reconcile-1 --json | sed -n 's/.*"folder": "\(.*\)".*/\1/p')/side"
dagboard unblock reconcile-1
run
if [ "$format" = 1 ]; then
    dagboard merge landed
else
    dagboard merge landed --squash
    commit version mine
    git -C "$(dagboard path reviewed)" merge -q --no-edit main
    dagboard merge mended || true
    dagboard merge mended --fix
    run
    printf '[merge]\nverify = ["[ ! -e ~/kill ] || kill -9 $(cat ~/kill)"]\n' >> dagboard.toml
    git commit -qam "Check merges"
    sh -c 'echo $$ > ~/kill; exec dagboard merge queued' || true
    rm ~/kill
fi
for task in parent child landed follows left right reconcile-1 joins reviewed queued mended; do
    dagboard diff $task > ../diffs/$task
done

# A board looks for its worktrees in this folder first, wherever they were made.
mkdir -p .dagboard/worktrees
find "$scratch" -path '*/.local/state/dagboard/worktrees/*' -mindepth 6 -maxdepth 6 -exec mv {} .dagboard/worktrees \;
tar -C "$scratch" --owner=0 --group=0 -cJf "$kept" diffs project
