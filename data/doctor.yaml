# The small request with which `judges doctor` tries a judge.
name: doctor
scale: [incorrect, correct]
passes_at: correct
prompt: Say whether the submission answers the problem correctly. One sentence is enough.
