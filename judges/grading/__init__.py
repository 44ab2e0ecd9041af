"""From a study's inputs to its reviews: the plan, the judge's loop and the budget."""
