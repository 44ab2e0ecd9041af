# The four judges of this finished study are ONE frontier model, in separate conversations. They share its errors.
# Their server is gone: the reviews are in the database. To try your own judges on these submissions, list them here
# under new names, in place of these four. Theirs go on counting until you retire them: judges retire --judge a
judges:
  - {name: a, model: openai/frontier-model, api_base: "http://127.0.0.1:8471/a/v1"}
  - {name: b, model: openai/frontier-model, api_base: "http://127.0.0.1:8471/b/v1"}
  - {name: c, model: openai/frontier-model, api_base: "http://127.0.0.1:8471/c/v1"}
  - {name: d, model: openai/frontier-model, api_base: "http://127.0.0.1:8471/d/v1"}
