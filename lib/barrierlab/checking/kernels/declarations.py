"""The declarations of a CUDA file at namespace scope, found without compiling it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_NOT_CODE = re.compile(
    r'R"(\w*)\(.*?\)\1"|"(?:\\.|[^"\\\n])*"|(?<!\w)\'(?:\\.|[^\'\\\n])*\'|//[^\n]*|/\*.*?\*/'
    r"|^[ \t]*#(?:\\\n|[^\n])*",
    re.DOTALL | re.MULTILINE,
)
_OPENS_SCOPE = re.compile(r"\s*(?:(?:inline\s+)?namespace\s*([\w:]*)|extern)\s*")
_ATTRIBUTE = re.compile(r"\b__(?:launch_bounds|cluster_dims|maxnreg|attribute)__\s*\(")


def blanked(text: str) -> str:
    """As many spaces, with the same lines."""
    return re.sub(r"[^\n]", " ", text)


def code_of(text: str) -> str:
    """The text with its comments, literals and directives blanked."""
    return _NOT_CODE.sub(lambda match: blanked(match[0]), text)


def _closing(code: str, opening: int) -> int:
    depth = 0
    for index in range(opening, len(code)):
        depth += (code[index] in "([{") - (code[index] in ")]}")
        if depth == 0:
            return index
    return len(code) - 1


@dataclass(frozen=True)
class Declaration:
    """`code` begins at the offset `start` of the file."""

    start: int
    code: str
    namespaces: tuple[str, ...]

    @property
    def end(self) -> int:
        return self.start + len(self.code)

    @property
    def head(self) -> str:
        """What precedes the body, without attributes."""
        head = self.code.partition("{")[0]
        while match := _ATTRIBUTE.search(head):
            head = head[: match.start()] + head[_closing(head, match.end() - 1) + 1 :]
        return head

    def kernel(self) -> tuple[str, list[str]] | None:
        """The qualified name and the parameters' names, if this defines a kernel."""
        match = re.search(r"__global__[\w\s]*?(\w+)\s*\(", head := self.head)
        if not match or "{" not in self.code:
            return None
        listed = head[match.end() : _closing(head, match.end() - 1)]
        while (flat := re.sub(r"<[^<>]*>|\([^()]*\)|\[[^\[\]]*\]", "", listed)) != listed:
            listed = flat
        last_words = [
            re.search(r"[\s*&](\w+)\s*(=.*)?$", each.strip()) for each in listed.split(",")
        ]
        names = [word[1] if word else "" for word in last_words]
        return "::".join([*filter(None, self.namespaces), match[1]]), names


def declarations(text: str) -> Iterator[Declaration]:
    code, start, index = code_of(text), 0, 0
    namespaces: list[str] = []
    while index < len(code):
        character = code[index]
        if character == "{" and (scope := _OPENS_SCOPE.fullmatch(code, start, index)):
            namespaces.append(scope[1] or "")
            start = index + 1
        elif character == "}":
            del namespaces[-1:]
            start = index + 1
        elif character in "({;":
            head = code[start:index]
            index = index if character == ";" else _closing(code, index)
            is_function = character == "{" and not re.match(r"\s*[;,]", code[index + 1 :])
            if character == ";" or (is_function and ")" in head):
                yield Declaration(start, code[start : index + 1], tuple(namespaces))
                start = index + 1
        index += 1
