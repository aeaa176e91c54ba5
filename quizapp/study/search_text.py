"""Text normalization for search, and substring search over many texts."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache, reduce
from operator import iand

lazy import numpy as np
lazy from numpy.typing import NDArray

lazy from quizapp.typeset.latex.symbols import lookup_latex_symbol

_BLOCK_SIZE = 8  # bytes; each text is padded to whole blocks, so all matches in a block belong to one text
_WORD_BIT_COUNT = 64
_CHUNK_SIZE = 1 << 19  # bytes scanned at a time, to stay within the CPU cache
_PREFIX_SIZE = 64  # leading bytes that are used to sort texts and to choose a needle's probes
_MAX_PROBE_COUNT = 4  # needle bytes compared at every offset; the others are compared only where these match
_TARGET_CANDIDATE_FRACTION = 0.002  # of all offsets; below it, another probe costs more than it saves
_LATEX_COMMAND_PATTERN = re.compile(r"\\([a-zA-Z]{2,20})")
_MARKDOWN_ESCAPE_PATTERN = re.compile(r"\\(?=[^\w\s])")
_LATIN_AND_GREEK_RANGES = (range(0xC0, 0x250), range(0x370, 0x400), range(0x1E00, 0x2000))
# Letters with no decomposition, and the Cyrillic letters that are commonly written without their mark.
_EXTRA_BASE_LETTERS = dict(zip("øłđħıёѐѝ", "oldhiееи", strict=True))
_COMBINING_ACCENTS = "\u0300-\u0337\u0339-\u036f"  # U+0338 negates a mathematical sign
_HEBREW_AND_ARABIC_POINTS = "\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u064b-\u0652\u0670"  # omitted in ordinary writing

type BooleanMask = NDArray[np.bool_]


def normalize_search_text(text: str) -> str:
    """Return `text` in the form in which search compares it: without letter case and accents."""
    return strip_accents(fold_case(text))


def fold_case(text: str) -> str:
    """Case-fold and NFKC-normalize `text`, drop Markdown escapes, and replace newlines with spaces."""
    if "\\" in text:
        text = _MARKDOWN_ESCAPE_PATTERN.sub("", text)
    if text.isascii():
        return text.lower().replace("\n", " ")
    text = unicodedata.normalize("NFKC", text).casefold()
    # Case folding turns the Turkish İ into i and a combining dot.
    return text.replace("i\u0307", "i").replace("’", "'").replace("\n", " ")


def strip_accents(text: str) -> str:
    """Remove the accents from `text`, a result of `fold_case`.

    A mark that makes a different letter stays, as in Cyrillic й, Japanese が, and the Indic and Thai scripts.
    """
    if text.isascii():
        return text
    pattern, base_letters = _compile_accent_pattern()
    return pattern.sub(lambda match: base_letters.get(match[0], ""), text)


class TextIndex:
    """Many texts in one byte buffer, so that a substring search needs no Python loop over the texts."""

    def __init__(self, texts: Iterable[str]) -> None:
        encoded = (normalize_search_text(_append_symbols(text) if "\\" in text else text).encode() for text in texts)
        padded = [text + bytes(_BLOCK_SIZE - len(text) % _BLOCK_SIZE) for text in encoded]
        block_counts = np.fromiter(map(len, padded), np.intp, len(padded)) // _BLOCK_SIZE
        self._buffer = b"".join([*padded, bytes(_PREFIX_SIZE)])
        self._bytes = np.frombuffer(self._buffer, np.uint8)
        boundaries = np.concatenate([[0], np.cumsum(block_counts)])  # each text's first block, then the end
        self._start_blocks = boundaries[:-1]
        self._boundary_words, bit_indices = np.divmod(boundaries, _WORD_BIT_COUNT)
        self._boundary_bit_masks = (1 << bit_indices.astype(np.uint64)) - 1
        sample = self._bytes[::101]
        self._byte_frequencies = np.bincount(sample, minlength=256) / len(sample)

    def match_substring(self, substring: str) -> BooleanMask:
        """Return a mask of the texts that contain `substring`, which must already be normalized."""
        needle = substring.encode(errors="surrogatepass")
        if not len(self._start_blocks) or 0 in needle:
            return np.zeros(len(self._start_blocks), np.bool_)
        size = len(self._buffer) - _PREFIX_SIZE
        probe_indices = self._choose_probe_indices(needle)
        block_mask = np.zeros((self._boundary_words[-1] + 1) * _WORD_BIT_COUNT, np.bool_)
        for start in range(0, size, _CHUNK_SIZE):
            end = min(size, start + _CHUNK_SIZE)
            hits = reduce(iand, (self._bytes[start + index : end + index] == needle[index] for index in probe_indices))
            if len(needle) == len(probe_indices):
                block_mask[start // _BLOCK_SIZE : end // _BLOCK_SIZE] = hits.view(f"u{_BLOCK_SIZE}") != 0
            else:
                block_mask[self._verify_offsets(needle, start + hits.nonzero()[0]) // _BLOCK_SIZE] = True
        return self._reduce_to_texts(block_mask)

    def get_sorted_indices(self) -> list[int]:
        """Return the indices that sort the texts by their first `_PREFIX_SIZE` bytes."""
        prefixes = [self._buffer[start : start + _PREFIX_SIZE] for start in (self._start_blocks * _BLOCK_SIZE).tolist()]
        return sorted(range(len(prefixes)), key=prefixes.__getitem__)

    def _reduce_to_texts(self, block_mask: BooleanMask) -> BooleanMask:
        """Return a mask of the texts that have a block in `block_mask`.

        It counts the set bits before each text, which is several times faster than `np.logical_or.reduceat`.
        """
        words = np.packbits(block_mask, bitorder="little").view("<u8")
        bit_counts = np.bitwise_count(words)
        ranks = (np.cumsum(bit_counts, dtype=np.int32) - bit_counts)[self._boundary_words]
        ranks += np.bitwise_count(words[self._boundary_words] & self._boundary_bit_masks)
        text_mask: BooleanMask = ranks[1:] != ranks[:-1]
        return text_mask

    def _choose_probe_indices(self, needle: bytes) -> list[int]:
        """Return the indices of the rarest bytes of `needle`: all of a short one, else enough to leave few hits."""
        frequencies = self._byte_frequencies[list(needle[:_PREFIX_SIZE])]
        rarest_indices = np.argsort(frequencies)[:_MAX_PROBE_COUNT]
        probe_count = 1 + int((frequencies[rarest_indices].cumprod() > _TARGET_CANDIDATE_FRACTION).sum())
        return list(rarest_indices[: probe_count if len(needle) >= _MAX_PROBE_COUNT else None].tolist())

    def _verify_offsets(self, needle: bytes, offsets: NDArray[np.intp]) -> NDArray[np.intp]:
        """Return the `offsets` at which all of `needle` occurs, comparing 4 or 8 bytes at a time."""
        width = 8 if len(needle) >= 8 else 4
        words = np.ndarray(len(self._buffer) - width, f"<u{width}", self._buffer, strides=1)
        # Compare left to right, so that an offset is rejected at the padding and never reads past the buffer.
        for index in (*range(0, len(needle) - width, width), len(needle) - width):
            if not len(offsets):
                break
            offsets = offsets[words[offsets + index] == int.from_bytes(needle[index : index + width], "little")]
        return offsets


class FullTextIndex:
    """Extends `text_index` with each card's `Card.full_text`, which is indexed once for all its siblings."""

    def __init__(self, text_index: TextIndex, full_texts: Sequence[str]) -> None:
        codes_by_text = {text: code for code, text in enumerate(dict.fromkeys(full_texts))}
        self._codes = np.fromiter(map(codes_by_text.__getitem__, full_texts), np.intp, len(full_texts))
        self._text_index, self._full_text_index = text_index, TextIndex(codes_by_text)

    def match_substring(self, substring: str) -> BooleanMask:
        """Return a mask of the cards that contain `substring` in either text."""
        full_text_mask = self._full_text_index.match_substring(substring)[self._codes]
        return self._text_index.match_substring(substring) | full_text_mask


@cache
def _compile_accent_pattern() -> tuple[re.Pattern[str], dict[str, str]]:
    """Return a pattern that matches one accent or accented letter, and the base letter of each such letter."""
    base_letters = dict(_EXTRA_BASE_LETTERS)
    for letter in (chr(code) for codes in _LATIN_AND_GREEK_RANGES for code in codes):
        base = unicodedata.normalize("NFD", letter)[0]
        if base != letter and letter.isalpha():
            base_letters[letter] = _EXTRA_BASE_LETTERS.get(base, base)
    return re.compile(f"[{''.join(base_letters)}{_COMBINING_ACCENTS}{_HEBREW_AND_ARABIC_POINTS}]"), base_letters


def _append_symbols(text: str) -> str:
    """Append the Unicode symbol of each LaTeX command in `text`, so that both `\\alpha` and α match it."""
    return " ".join([text, *map(_get_symbol, dict.fromkeys(_LATEX_COMMAND_PATTERN.findall(text)))])


@cache
def _get_symbol(command_name: str) -> str:
    atom = lookup_latex_symbol(command_name)
    return atom.text if atom else ""
