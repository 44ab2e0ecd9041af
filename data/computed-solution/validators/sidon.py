from itertools import combinations
from types import SimpleNamespace


def verdict(marks: object, highest: int, fewest: int) -> SimpleNamespace:
    if not (isinstance(marks, list) and all(type(mark) is int and 0 <= mark <= highest for mark in marks)):
        return SimpleNamespace(valid=False, message=f"not a list of integers from 0 to {highest}", metrics={})
    differences = [abs(a - b) for a, b in combinations(marks, 2)]
    valid = len(marks) >= fewest and 0 not in differences and len(set(differences)) == len(differences)
    message = "all differences are distinct" if valid else "too few marks, or a difference repeats"
    return SimpleNamespace(valid=valid, message=message, metrics={"size": len(marks)})
