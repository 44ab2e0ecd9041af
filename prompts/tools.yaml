# The tools as judges are told of them. The parameters of submit_review come from the rubric.

run_python:
  description: >-
    Run a Python script and get what it prints. Each call starts afresh, in a folder that holds a copy of the
    submission's files. Use sympy, mpmath, numpy, scipy or networkx as you need. There is no network; the limits
    are {limits.seconds:g} seconds and {limits.memory_mb} MB.
  parameters:
    type: object
    properties:
      code: {type: string, description: The whole script.}
    required: [code]

read_file:
  description: Read a page of one of the submission's files, or list a folder ("." for all files).
  parameters:
    type: object
    properties:
      path: {type: string, description: Relative to the submission's folder.}
      offset: {type: integer, description: The character to start from. Default 0.}
    required: [path]

search_files:
  description: Find a phrase in the submission's files, ignoring case. Gives each match with its file and offset.
  parameters:
    type: object
    properties:
      query: {type: string, description: "Plain text, not a pattern."}
    required: [query]

submit_review:
  description: Hand in your finished review. This ends your work.
