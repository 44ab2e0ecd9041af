from fractions import Fraction


def solution(n):
    for x in range(n // 4 + 1, n + 1):
        rest = Fraction(4, n) - Fraction(1, x)
        for y in range(int(1 / rest) + 1, int(2 / rest) + 1):
            if (last := rest - Fraction(1, y)).numerator == 1:
                return x, y, last.denominator
    return None


print("Without a solution:", [n for n in range(2, 2001) if solution(n) is None])
