# The mission behind `dagboard demo --mission`. It needs no model: its coordinator is a script.
# Its folder must be a git repository with these files committed.
name: tune
goal: Find the score above which a sample should be called positive
coordinator: tuner
rubric:
  measure: sh score.sh
  protect: [score.sh]
  require: ["accuracy >= 0.97"]
max_iterations: 8
