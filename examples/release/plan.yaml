# The plan behind `dagboard demo`. Every task is a real process. Each pauses so that a person
# can watch, unless a file called `hurry` is there.
name: demo
goal: Ship version 1.0 of a tiny program
tasks:
  - id: source
    title: Write the source
    run: |
      [ -e hurry ] || sleep 1
      echo 'echo "hello, $1"' > hello.sh
      echo "wrote hello.sh"
    artifacts: [hello.sh]

  - id: lint
    title: Lint
    parents: [source]
    run: |
      [ -e hurry ] || sleep 3
      sh -n hello.sh && echo "no syntax errors"

  - id: test
    title: Test (flaky)
    parents: [source]
    backoff: 1s
    run: |
      for case in 1 2 3 4; do
        "$DAGBOARD_BIN" task progress "case $case of 4"
        [ -e hurry ] || sleep 1
        if [ "$DAGBOARD_ATTEMPT.$case" = 1.2 ]; then
          printf '\033[31mcase 2: connection reset\033[0m\n' >&2
          exit 1
        fi
        [ "$(sh hello.sh $case)" = "hello, $case" ] || exit 1
        printf '\033[32mcase %s passed\033[0m\n' $case
      done
      "$DAGBOARD_BIN" task complete "4 cases passed" --metadata '{"passed": 4}'

  - id: notes
    title: Release notes
    parents: [source]
    artifacts: [NOTES.md]
    run: |
      if [ -z "$DAGBOARD_ANSWER" ]; then
        echo "The changelog has no headline."
        exec "$DAGBOARD_BIN" task block "What should the release notes say?" \
          --option "First stable release" --option "Now greets you by name"
      fi
      printf '%s\n' "$DAGBOARD_ANSWER" | tee NOTES.md

  - id: soak
    title: Soak test (cancel me)
    parents: [source]
    run: |
      echo $$ > soak.pid
      for minute in 1 2 3; do
        "$DAGBOARD_BIN" task progress "minute $minute of 3"
        [ -e hurry ] || sleep 60
      done
      echo "no leaks"

  - id: package
    title: Package
    parents: [lint, test, notes]
    env: {PASSED: "{{test.output.passed}}"}
    run: |
      [ -e hurry ] || sleep 2
      tar cf release.tar hello.sh NOTES.md
      echo "release.tar, after $PASSED tests"
    verify: [tar tf release.tar]

  - id: announce
    title: Announce
    parents: [package]
    run: [echo, "Released: {{notes.result}}"]
