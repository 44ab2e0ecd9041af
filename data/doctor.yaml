# The tiny review with which `judges doctor` tries a judge.
name: doctor
scale: [incorrect, correct]
passes_at: correct
tools: [read_file]
prompt: Say whether the submission answers the problem correctly. Read its working first. One sentence is enough.
