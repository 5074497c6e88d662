"""A renderer for a subset of Jingoo 1.5, Soupault's template language. Jinja2 looks alike but gives other verdicts.

The subset:
- `{{ }}`, `{# #}`, `for` (with `loop`), `if`/`elif`/`elseif`/`else`, `set`, and `-` to trim white space;
- strings, integers, lists, `true`, `false`, `null`, `a.b`, `a[b]`, calls, `a | f`, `a is defined` and `c ? a : b`;
- `not`, `and`, `or` (also `!`, `&&`, `||`), comparisons, `in` and `+`;
- the functions in FUNCTIONS. They are curried and take their subject last, so `s | split(",")` is `split(",", s)`.

Anything else raises ParseError or RenderError, even where Jingoo has it.
"""

import html
import operator
import re
from collections import ChainMap
from functools import partial


class ParseError(Exception):
    pass


class RenderError(Exception):
    pass


def render(template, **values):
    body, _ = parse_body(iter(PIECE.split(template)), ())
    try:
        return body(ChainMap(values, FUNCTIONS))
    except (TypeError, AttributeError, IndexError, re.error) as error:
        raise RenderError(f"type error: {error}") from None


def show(value):
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, (str, int)):
        return str(value)
    return "<list>" if isinstance(value, list) else "<obj>" if isinstance(value, dict) else "<fun>"


def pattern(text):
    """OCaml's Str syntax, in which ( | ) are plain unless escaped, and there is no \\s."""

    def translate(match):
        if match[1]:
            return match[1] if match[1] in "(|)" else re.escape(match[1])
        return re.escape(match[0])

    return re.sub(r"\\(.)|[(|){}]", translate, text)


def split(separator, text):
    if not isinstance(text, str):
        raise RenderError(f"type error: split needs a string, not {show(text) or 'null'}")
    parts = re.split(pattern(separator), text)
    parts = parts[1:] if parts[0] == "" else parts
    return parts[:-1] if parts[-1:] == [""] else parts


FUNCTIONS = {
    "split": lambda separator: partial(split, separator),
    "join": lambda separator: lambda items: separator.join(map(show, list.copy(items))),
    "replace": lambda old: lambda new: partial(re.sub, pattern(old), new),
    "default": lambda fallback: lambda value: fallback if value is None else value,
    "map": lambda function: lambda items: [function(item) for item in items],
    "trim": str.strip,
    "lower": str.lower,
    "upper": str.upper,
    "length": len,
    "escape": lambda value: html.escape(show(value)),
    "safe": lambda value: value,
}


def call(function, arguments):
    for argument in arguments:
        if not callable(function):
            raise RenderError("it calls something that is not a function, or not one that this site uses")
        function = function(argument)
    return function


def look_up(value, key):
    if isinstance(key, int):
        return value[key]
    if not isinstance(value, dict):
        raise RenderError(f"type error: only an object has fields, so there is no .{key} here")
    return value.get(key)


TOKEN = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\w+|[=!<>]=|&&|\|\||\S""")
CONSTANTS = {"true": True, "false": False, "null": None}
OPERATORS = [  # loosest first
    dict.fromkeys(("or", "||"), lambda left, right: bool(left or right())),
    dict.fromkeys(("and", "&&"), lambda left, right: bool(left and right())),
    {"in": lambda left, right: isinstance(right(), list) and left in right()},
    {
        sign: lambda left, right, name=name: getattr(operator, name)(left, right())
        for sign, name in {"==": "eq", "!=": "ne", "<": "lt", ">": "gt", "<=": "le", ">=": "ge"}.items()
    },
    {"+": lambda left, right: left + right()},
    {"|": lambda left, right: call(right(), [left])},
]


class Expression:
    """Parses source text into a function of the variables."""

    def __init__(self, source):
        self.source, self.tokens = source.strip(), TOKEN.findall(source)
        self.value = self.choice()
        if self.tokens:
            self.refuse()

    def refuse(self):
        raise ParseError(f"syntax error in `{self.source}`")

    def take(self, *choices):
        return self.tokens.pop(0) if self.tokens and self.tokens[0] in choices else None

    def expect(self, *choices):
        return self.take(*choices) or self.refuse()

    def name(self):
        return self.tokens.pop(0) if self.tokens and self.tokens[0].isidentifier() else self.refuse()

    def items(self, closer):
        found = []
        while not self.take(closer):
            if found:
                self.expect(",")
            found.append(self.choice())
        return lambda scope: [item(scope) for item in found]

    def choice(self):
        test = self.binary(0)
        if not self.take("?"):
            return test
        yes, _, no = self.choice(), self.expect(":"), self.choice()
        return lambda scope: yes(scope) if test(scope) else no(scope)

    def binary(self, level):
        if level == len(OPERATORS):
            return self.unary()
        value = self.binary(level + 1)
        while sign := self.take(*OPERATORS[level]):
            value = partial(self.combine, OPERATORS[level][sign], value, self.binary(level + 1))
        return value

    @staticmethod
    def combine(operation, left, right, scope):
        return operation(left(scope), partial(right, scope))

    def unary(self):
        if self.take("not", "!"):
            operand = self.unary()
            return lambda scope: not operand(scope)
        value = self.atom()
        while sign := self.take(".", "[", "(", "is"):
            value = self.suffix(sign, value)
        return value

    def suffix(self, sign, value):
        if sign == "(":
            arguments = self.items(")")
            return lambda scope: call(value(scope), arguments(scope) or [None])
        if sign == "[":
            key, _ = self.choice(), self.expect("]")
            return lambda scope: look_up(value(scope), key(scope))
        if sign == "is":
            wants_null = self.expect("defined", "undefined", "none") != "defined"
            return lambda scope: (value(scope) is None) == wants_null
        field = self.name()
        return lambda scope: look_up(value(scope), field)

    def atom(self):
        if self.take("["):
            return self.items("]")
        if self.take("("):
            value, _ = self.choice(), self.expect(")")
            return value
        token = self.tokens[0] if self.tokens else self.refuse()
        if token.isdigit():
            constant = int(token)
        elif len(token) > 1 and token[0] in "\"'":
            constant = re.sub(r'\\([\\"])', r"\1", token[1:-1])
        elif token in CONSTANTS:
            constant = CONSTANTS[token]
        else:
            name = self.name()
            return lambda scope: scope.get(name)
        self.take(token)
        return lambda scope: constant


PIECE = re.compile(r"(\{#.*?#\}|(?:\s*\{[{%]-|\{[{%]).*?(?:-[}%]\}\s*|[}%]\}))", re.DOTALL)


def parse_body(pieces, enders):
    """The statements up to one of `enders`, as a function of the variables, and the (keyword, rest) that ended them."""
    parts, ending = [], None
    for piece in pieces:
        if not PIECE.fullmatch(piece):
            if re.search(r"\{[{%#]", piece):
                raise ParseError("a tag is never closed")
            parts.append(lambda scope, text=piece: text)
            continue
        tag = piece.strip()
        inside = tag[2:-2].strip("-")
        if tag[1] != "#" and tag[1] + tag[-2] not in ("{}", "%%"):
            raise ParseError(f"`{tag}` opens and closes differently")
        if tag[1] == "{":
            parts.append(Expression(inside).value)
        elif tag[1] == "%":
            keyword, rest = re.fullmatch(r"\s*(\w*)(.*)", inside, re.DOTALL).groups()
            if keyword in enders and (keyword in ("elif", "elseif") or not rest.strip()):
                ending = keyword, rest
                break
            if keyword not in STATEMENTS:
                raise ParseError(f"`{tag}` is unknown or out of place")
            parts.append(STATEMENTS[keyword](rest, pieces))
    if enders and not ending:
        raise ParseError(f"{enders[-1]} is missing")
    return lambda scope: "".join(show(part(scope)) for part in parts), ending


def binding(source, sign):
    if not (match := re.fullmatch(rf"\s*(\w+)\s*{sign}(.*)", source, re.DOTALL)):
        raise ParseError(f"syntax error in `{source.strip()}`")
    return match[1], Expression(match[2]).value


def parse_for(source, pieces):
    name, sequence = binding(source, r"\bin\b")
    body, _ = parse_body(pieces, ("endfor",))

    def run(scope):
        items = sequence(scope)
        items = items if isinstance(items, (str, list)) else []
        loops = (
            {"index": n + 1, "index0": n, "first": n == 0, "last": n + 1 == len(items), "length": len(items)}
            for n in range(len(items))
        )
        return "".join(body(scope.new_child({name: items[loop["index0"]], "loop": loop})) for loop in loops)

    return run


def parse_if(source, pieces):
    test = Expression(source).value
    yes, (keyword, rest) = parse_body(pieces, ("elif", "elseif", "else", "endif"))
    if keyword == "endif":
        return lambda scope: yes(scope) if test(scope) else ""
    no = parse_body(pieces, ("endif",))[0] if keyword == "else" else parse_if(rest, pieces)
    return lambda scope: yes(scope) if test(scope) else no(scope)


def parse_set(source, _pieces):
    name, value = binding(source, "=")
    return lambda scope: scope.update({name: value(scope)})


STATEMENTS = {"for": parse_for, "if": parse_if, "set": parse_set}
