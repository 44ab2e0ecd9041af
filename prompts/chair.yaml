# The keys of a chair's report, written as in review.yaml. A rubric's own `fields`, then `summary` and `grade`, follow.

findings:
  each:
    objections:
      each: text
    kind: [gap, overclaim]
    description: text
    quote: optional text
    reason: text
    ruling: [upheld, dismissed, unsettled]
    severity: [decisive, minor]

established:
  each: text
