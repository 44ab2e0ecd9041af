# A variant of a bundled rubric. Editing this file regrades the study; undoing the edit is free.
name: my-rubric
extends: open-problem

# Plain text, added to every judge's prompt.
instructions: |
  Accept a standard textbook theorem without proof if it is named and its hypotheses hold.

# Questions of your own, which every review then answers:
# fields:
#   confidence: {type: choice, choices: [low, medium, high], description: How sure you are of the grade.}
