"""A small part of LaTeX, read exactly. Whatever could be read in two ways is refused.

The usual parsers are lenient by design, and that is how unequal answers come to be called equal.
"""

import re
from typing import Any

import sympy

_TOKEN = re.compile(r"\d*\.\d*\\overline\{\d+\}|\d*\.\d+|\d+|\\[A-Za-z]+|\S")
_LARGEST_EXPONENT = 10_000


class UnreadableError(Exception):
    """The text is ambiguous, or is not in the part of LaTeX that is read here."""


def value_of(latex: str) -> Any:
    """A sympy expression. Letters do not commute, so that the words `no` and `on` stay different."""
    if re.search(r"\d\.?[eE] ?[-+]?\{?\d", latex):  # 4e-3 is a number, or else algebra.
        raise UnreadableError
    reader = _Reader(_TOKEN.findall(latex))
    value = reader.sum()
    if reader.next or value.has(sympy.zoo, sympy.nan, sympy.oo, -sympy.oo, sympy.I):
        raise UnreadableError
    return value


class _Reader:
    """A recursive-descent parser: sums of products of powers of atoms."""

    def __init__(self, tokens: list[str]) -> None:
        self._tokens = tokens

    @property
    def next(self) -> str:
        return self._tokens[0] if self._tokens else ""

    def sum(self) -> Any:
        total = self._product() if self.next not in ("+", "-") else sympy.Integer(0)
        while self.next in ("+", "-"):
            total += (1 if self._take() == "+" else -1) * self._product()
        return total

    def _product(self) -> Any:
        last = self.next
        value = factor = self._power()
        has_divided = False
        while self.next not in ("", "+", "-", ")", "}"):
            if has_sign := self.next in ("*", "/", r"\cdot", r"\times"):
                has_divided = self._take() == "/"
            elif has_divided or _is_number(self.next) or (_is_number(last) and self.next == r"\frac"):
                raise UnreadableError  # Ambiguous, as in 1/2x, `1 2` and 1\frac12.
            elif last.isalpha() and self.next == "(":
                raise UnreadableError  # f(2) may be a function's value, and not a product.
            last, before = self.next, factor
            factor = self._power()
            if not has_sign and before.is_Rational and factor.is_Rational:
                raise UnreadableError  # 3{\frac12} and 2 (1/4) may be mixed numbers, and 0.1(6) a repeating decimal.
            value = value / factor if has_divided else value * factor
        return value

    def _power(self) -> Any:
        base = self._atom()
        if self.next != "^":
            return base
        self._take()
        if len(self.next) > 1 and self.next != r"\pi":
            raise UnreadableError  # 2^10 is typeset as 2¹0.
        exponent = self._argument()
        if exponent.is_number and (abs(exponent) > _LARGEST_EXPONENT or (base == 0 and exponent == 0)):
            raise UnreadableError
        if base.is_negative and not exponent.is_integer:
            raise UnreadableError  # It could mean the real root or the principal one.
        return base**exponent

    def _atom(self) -> Any:
        token = self._take()
        if token in ("(", "{"):
            value = self.sum()
            if self._take() != {"(": ")", "{": "}"}[token]:
                raise UnreadableError
            return value
        if token == r"\frac":
            return self._argument() / self._argument()
        if token == r"\sqrt":
            if len(self.next) > 1 and _is_number(self.next):
                raise UnreadableError
            return sympy.sqrt(self._argument())
        if token == r"\pi":
            return sympy.pi
        if len(token) == 1 and token.isascii() and token.isalpha():
            return sympy.Symbol(token, commutative=False)
        return _number(token)

    def _argument(self) -> Any:
        """A group, or one character: \\frac12 is a half."""
        if self.next.isdigit() and len(self.next) > 1:
            self._tokens[:1] = [self.next[0], self.next[1:]]
        if self.next == "(":
            raise UnreadableError
        return self._atom()

    def _take(self) -> str:
        if not self._tokens:
            raise UnreadableError
        return self._tokens.pop(0)


def _is_number(token: str) -> bool:
    return bool(re.match(r"\.?[0-9]|\.\\", token))


def _number(token: str) -> Any:
    if not _is_number(token) or re.match(r"0\d", token):  # 007 may be a string of digits.
        raise UnreadableError
    digits, _, repeating = token.removesuffix("}").partition(r"\overline{")
    whole, _, places = digits.partition(".")
    value = sympy.Rational(int(whole + places or 0), 10 ** len(places))
    return value + (sympy.Rational(int(repeating), (10 ** len(repeating) - 1) * 10 ** len(places)) if repeating else 0)
