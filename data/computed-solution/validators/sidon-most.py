from sidon import verdict


def validate(solution: object) -> object:
    return verdict(solution, highest=25, fewest=1)
