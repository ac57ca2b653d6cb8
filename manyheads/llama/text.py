"""Text to token ids, and back."""

import json

import numpy as np
from numpy.typing import ArrayLike

from manyheads.downloads import library
from manyheads.language import _
from manyheads.notebook import NotYet

# The model was built for 8,192, but the learner's code holds whole maps, and a row of logits for every token.
LONGEST = 512


class Tokenizer:
    def __init__(self, definition: str) -> None:
        """`definition` is the text of a tokenizer.json."""
        tokenizer = library("tokenizers").Tokenizer.from_str(definition)
        self._tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer  # since version 1.0
        self.end: int = self._tokenizer.token_to_id("<|endoftext|>")

    def encode(self, text: str) -> np.ndarray:
        """The ids of a prompt's tokens."""
        if not isinstance(text, str):
            raise NotYet(_("The prompt must be text in quotes, and this is {kind}.").format(kind=type(text).__name__))
        ids = self._tokenizer.encode(text).ids
        if not text.strip() or not ids:
            raise NotYet(_("The prompt is empty. Give the model a few words to continue."))
        if len(ids) > LONGEST:
            message = _("The prompt has {count} tokens, and this lesson allows {longest}. Shorten it.")
            raise NotYet(message.format(count=len(ids), longest=LONGEST))
        return np.array(ids)

    def decode(self, ids: ArrayLike) -> str:
        """The text of one id, or of several."""
        return self._tokenizer.decode(np.ravel(ids).astype(int).tolist(), skip_special_tokens=False)


def try_tokenizer() -> None:
    """Make the calls above, with a vocabulary of one letter."""
    tokenizer = Tokenizer(json.dumps({"version": "1.0", "model": {"type": "BPE", "vocab": {"a": 0}, "merges": []}}))
    tokenizer.decode(tokenizer.encode("a"))
