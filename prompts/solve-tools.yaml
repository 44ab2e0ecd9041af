# The tools as solvers are told of them.

run_python:
  description: >-
    Run a Python script in your folder, and get what it prints. Variables do not last from call to call, but the files
    that it writes do. The limits for one call are {limits.seconds:g} seconds and {limits.memory_mb} MB.
  parameters:
    type: object
    properties:
      code: {type: string, description: The whole script.}
    required: [code]

write_file:
  description: Write a text file in your folder, in place of any that has the same path.
  parameters:
    type: object
    properties:
      path: {type: string, description: "Relative to your folder, as in code/search.py."}
      text: {type: string, description: The whole content.}
    required: [path, text]

read_file:
  description: Read a page of one of your files, or list a folder ("." for all files).
  parameters:
    type: object
    properties:
      path: {type: string, description: Relative to your folder.}
      offset: {type: integer, description: The character to start from. Default 0.}
    required: [path]

search_files:
  description: Find a phrase in your files, ignoring case. Gives each match with its file and offset.
  parameters:
    type: object
    properties:
      query: {type: string, description: "Plain text, not a pattern."}
    required: [query]

submit_solution:
  description: Hand in your solution, together with your files. This ends your work.
  parameters:
    type: object
    properties:
      text: {type: string, description: "The whole write-up, in Markdown with LaTeX."}
    required: [text]
