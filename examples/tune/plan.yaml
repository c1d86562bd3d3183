# The mission behind `dagboard demo --mission`. It needs no model: its coordinator is a script.
name: tune
goal: Find the score above which a sample should be called positive
coordinator: tuner
rubric:
  require: ["accuracy >= 0.97"]
max_iterations: 8
