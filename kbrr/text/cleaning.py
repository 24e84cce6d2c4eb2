"""Takes out of a model's text what is not its reply: reasoning, control tokens and citation markers."""

import regex

_TAG = r"(?:think|thinking|thought|reasoning|seed:think)"
_REASONING_START = regex.compile(rf"(?i)<{_TAG}>|\[THINK\]|◁think▷|<\|channel\|>analysis")
_REASONING_END = regex.compile(
    rf"(?i)</{_TAG}>|\[/THINK\]|◁/think▷|(?:<\|start\|>assistant)?<\|channel\|>final<\|message\|>"
)
_CONTROL_TOKEN = regex.compile(
    r"(?:<\|im_start\|>|<\|start_header_id\|>|<start_of_turn>)(?:assistant|model)\b"
    r"|<[|｜][\w▁ .-]{1,40}[|｜]>|</?s>|<(?:pad|bos|eos|start_of_turn|end_of_turn)>|\[/?INST\]"
)
_NUMBERS = r"\d{1,3}(?: ?(?:[,;&–-]|and) ?\d{1,3}){0,20}"
_SOURCE = r"(?i:sources?|doc(?:ument)?s?|passages?|ref(?:erence)?s?|chunks?|contexts?)"
_NAMED_SOURCE = rf"{_SOURCE}[ :_#-]{{0,3}}{_NUMBERS}"
_CITATION = regex.compile(
    rf" ?(?:\[\^?{_NUMBERS}\](?:\(https?://[^\s)]{{1,500}}\))?|\[\^[\w-]{{1,20}}\]|【\d[^】]{{0,80}}】"
    rf"|[\[(]{_NAMED_SOURCE}(?:(?:[,;]| and) {_NAMED_SOURCE}){{0,10}}[\])])"
)


def without_reasoning(text: str) -> str:
    return "".join(text[start:end] for start, end in _outside_reasoning(text))


def with_markup_blanked(text: str) -> str:
    """With a space for each character of reasoning, control tokens and citation markers, so that offsets hold."""
    kept = ""
    for start, end in _outside_reasoning(text):
        kept = kept.ljust(start) + text[start:end]
    return blanked(_CITATION, blanked(_CONTROL_TOKEN, kept.ljust(len(text))))


def blanked(pattern: regex.Pattern[str], text: str) -> str:
    return pattern.sub(lambda found: " " * len(found.group()), text)


def _outside_reasoning(text: str) -> list[tuple[int, int]]:
    """A chat template may open the block itself, and a length limit may leave it open."""
    kept, position = [], 0
    for end in _REASONING_END.finditer(text):
        if start := _REASONING_START.search(text, position, end.start()):
            kept.append((position, start.start()))
        position = end.end()
    unclosed = _REASONING_START.search(text, position)
    return [*kept, (position, unclosed.start() if unclosed else len(text))]


def without_control_tokens(text: str) -> str:
    def gap(token: regex.Match[str]) -> str:
        is_between_words = (
            text[token.start() - 1 : token.start()].strip() and text[token.end() : token.end() + 1].isalnum()
        )
        return " " if is_between_words else ""

    return _CONTROL_TOKEN.sub(gap, text)


def reply_in(text: str) -> str:
    """What a model says to its reader."""
    return without_control_tokens(without_reasoning(text)).strip()


def without_citations(text: str) -> str:
    return _CITATION.sub("", text) if any(sign in text for sign in "[(【") else text


def scored_words(text: str) -> str:
    """The reply, less the markers that only point at its sources."""
    return without_citations(reply_in(text)) if any(map(text.__contains__, "<[(【◁")) else text


def markup_in(text: str) -> list[str]:
    """The kinds of thing that `scored_words` takes out of this text."""
    if scored_words(text) == text:
        return []
    kinds = {"reasoning": without_reasoning, "control tokens": without_control_tokens, "citations": without_citations}
    return [kind for kind, without in kinds.items() if without(text) != text]
