from sidon import verdict


def validate(solution: object) -> object:
    return verdict(solution, highest=17, fewest=6)
