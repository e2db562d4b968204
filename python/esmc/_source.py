"""Where a model's document came from, so that the same model can be read again, here or in another process."""

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from . import _native
from ._errors import Error, refusal
from ._progress import Show


@dataclass(frozen=True)
class Source:
    """A file, or a text. Once a file has been read, its text is kept too."""

    path: str | None = None
    text: str | None = None

    @classmethod
    def of(cls, given: object) -> Self:
        if isinstance(given, Mapping):
            return cls(text=_unicode(_as_json(given)))
        if isinstance(given, str) and given.lstrip("\ufeff \t\r\n").startswith("{"):
            return cls(text=_unicode(given))
        if isinstance(given, str | os.PathLike):
            return cls(path=os.path.abspath(os.fsdecode(given)))
        raise refusal(f"a model is loaded from a path, the text of a document or a dict, not {given!r:.80}")

    def read(self, keywords: dict[str, Any], show: Show) -> _native.Model:
        """The model. If a file has changed or gone since it was first read, the text from then serves."""
        if self.path is None or self.text is None:
            return _native.Model(self.path, self.text or "", keywords, show)
        failure = None
        try:
            model = _native.Model(self.path, "", keywords, show)
            if model.texts()[0] == self.text:
                return model
        except Error as error:
            failure = error
        try:
            model = _native.Model(None, self.text, keywords, show)
            # Away from its folder, the document's relative paths would name other files.
            if not any(variable["is_fed"] for variable in model.inputs()):
                return model
        except Error:
            pass
        raise failure or refusal(f"`{self.path}` has changed since the model was loaded")


def digest(texts: list[str]) -> str:
    """Tells one set of documents from another."""
    return hashlib.sha256("\0".join(texts).encode()).hexdigest()


def _unicode(text: str) -> str:
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise refusal(f"the document is not Unicode: {error}") from None
    return text


def _as_json(document: Mapping[Any, Any]) -> str:
    def plain(value: object) -> object:
        if isinstance(value, np.ndarray | np.generic):
            return value.tolist()
        if isinstance(value, Mapping):
            return dict(value)
        raise TypeError(f"it holds {value!r:.80}")

    try:
        # With a line for each value, a message can point at one.
        return json.dumps(document, indent=1, ensure_ascii=False, allow_nan=False, default=plain)
    except (TypeError, ValueError, RecursionError) as error:
        raise refusal(f"the document is not JSON: {error}") from None
