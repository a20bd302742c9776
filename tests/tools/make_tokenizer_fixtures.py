#!/usr/bin/env python3
"""Writes tests/fixtures/tokenizers: tiny tokenizers, their GGUF forms, and the ids that `tokenizers` gives."""
import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
from gguf import GGUFValueType, GGUFWriter, TokenType
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers

from checkpoints import FIXTURES
from tokenizer_cases import FAMILIES, MARK, OPTIONS, Case

OUT = FIXTURES / "tokenizers"
SPECIAL = ["<unk>", "<s>", "</s>"]
BYTE_TOKENS = [f"<0x{byte:02X}>" for byte in range(256)]
MERGE_COUNT = 150
# In every vocabulary, though no merge leads to it. Only ignore_merges finds it.
UNREACHABLE = "zigzag"
PADDING = 3

TRAINING_TEXT = ("The cat's bobcat, I'LL say: aBaBaB 1234567 x2;\r\n\n\n\tif (a.b) {\n/ 345  }   "
                 "caf\u00e9 cafe\u0301 q\u0323t \u0434\u0430 \u732b\u306fa \u0915\u093f \u180e!\u00a0\u0663 ")
TEXTS = [
    "",
    TRAINING_TEXT,
    "zigzag <s> cat<s>cat \u00a0<|end|> \n cats</s></s><|end",
    " \ufeff\U0001f408\u200d\u2b1b \ufb01\u00b2 \u1112\u1161\u11ab\x00",
]

Merges = list[tuple[str, str]]


def train(case: Case) -> tuple[list[str], Merges]:
    """Trains on text that is not split, so that merges cross every place where a wrong pattern could fail to cut."""
    tokenizer = Tokenizer(models.BPE())
    if case.is_byte_level:
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
        text, alphabet = TRAINING_TEXT, pre_tokenizers.ByteLevel.alphabet()
    else:
        text = TRAINING_TEXT.replace(" ", MARK) if case.fuse_unk else TRAINING_TEXT
        alphabet = list(set(text))
    special = SPECIAL + (BYTE_TOKENS if case.byte_fallback else [])
    tokenizer.train_from_iterator([text], trainers.BpeTrainer(
        vocab_size=len(special) + len(alphabet) + MERGE_COUNT, special_tokens=special, initial_alphabet=alphabet,
        max_token_length=6, show_progress=False))
    tokens = [tokenizer.id_to_token(index) for index in range(tokenizer.get_vocab_size())]
    return tokens + [UNREACHABLE], [(left, right) for left, right in json.loads(tokenizer.to_str())["model"]["merges"]]


def merges_by_score(tokens: list[str]) -> Merges:
    """SentencePiece's rule as a list, for scores that fall as the id rises: any two tokens that spell a third."""
    return [(token[:cut], token[cut:]) for token in tokens for cut in range(1, len(token))
            if token[:cut] in tokens and token[cut:] in tokens]


def assemble(case: Case) -> Tokenizer:
    tokens, merges = train(case)
    if case.gguf.get("model") == "llama":
        merges = merges_by_score(tokens)
    tokenizer = Tokenizer(models.BPE(
        {token: index for index, token in enumerate(tokens)}, merges, unk_token=None if case.is_byte_level else "<unk>",
        fuse_unk=case.fuse_unk, byte_fallback=case.byte_fallback, ignore_merges=case.ignore_merges))
    tokenizer.normalizer = case.normalizer
    tokenizer.pre_tokenizer = case.pre_tokenizer
    tokenizer.decoder = decoders.ByteLevel() if case.is_byte_level else decoders.Sequence(
        [decoders.Replace(MARK, " "), decoders.ByteFallback(), decoders.Fuse()])
    tokenizer.add_special_tokens(SPECIAL)
    tokenizer.add_tokens(list(case.added))
    template = processors.TemplateProcessing(
        single=[*case.prefix, "$A"], special_tokens=[(token, tokens.index(token)) for token in case.prefix])
    tokenizer.post_processor = processors.Sequence([processors.ByteLevel(), template])
    return tokenizer


def gguf_keys(case: Case, tokenizer: Tokenizer) -> dict[str, Any]:
    """As llama.cpp's converter writes them, with its padding and its plain spaces in user-defined tokens."""
    tokens = [tokenizer.id_to_token(index) for index in range(tokenizer.get_vocab_size())]
    types = [TokenType.BYTE if token in BYTE_TOKENS else TokenType.NORMAL for token in tokens]
    for index, added in tokenizer.get_added_tokens_decoder().items():
        types[index] = TokenType.CONTROL if added.special else TokenType.USER_DEFINED
        tokens[index] = added.content.replace(MARK, " ")
    tokens += [f"[PAD{len(tokens) + index}]" for index in range(PADDING)]
    types += [TokenType.UNUSED] * PADDING
    keys = {**case.gguf, "tokens": tokens, "token_type": [int(kind) for kind in types]}
    if case.gguf["model"] == "llama":
        return {**keys, "scores": [-float(index) for index in range(len(tokens))]}
    merges = json.loads(tokenizer.to_str())["model"]["merges"]
    return {**keys, "merges": [" ".join(pair) for pair in merges], "bos_token_id": tokens.index("<s>")}


def write_gguf(path: Path, keys: dict[str, Any]) -> None:
    writer = GGUFWriter(path, "llama")
    writer.add_name(path.stem)
    for key, value in keys.items():
        if value is not None:
            # llama.cpp refuses an id of a signed type.
            kind = GGUFValueType.UINT32 if key.endswith("_token_id") else GGUFValueType.get_type(value)
            writer.add_key_value(f"tokenizer.ggml.{key}", value, kind)
    writer.add_tensor("output_norm.weight", np.ones(8, np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def write_faulty_ggufs(folder: Path) -> None:
    sound = {"model": "gpt2", "pre": "gpt-2", "tokens": ["a", "b", "ab"], "token_type": [1, 1, 1], "merges": ["a b"]}
    faults = {
        "wordpiece": {"model": "bert"},
        "unknown-pre": {"pre": "falcon"},
        "no-pre": {"pre": None},
        "lowercase": {"normalizer.lowercase": True},
        "space-prefix": {"add_space_prefix": True},
        "no-merges": {"merges": None},
        "numbers-as-tokens": {"tokens": [1, 2, 3]},
        "few-types": {"token_type": [1]},
        "unknown-type": {"token_type": [1, 9, 1]},
        "long-added-token": {"tokens": ["a", "b", "c" * 1025], "token_type": [1, 1, 4]},
        "few-scores": {"model": "llama", "scores": [0.0]},
        "nan-score": {"model": "llama", "scores": [0.0, float("nan"), 0.0]},
        "long-scored-token": {"model": "llama", "tokens": ["a", "b", "c" * 257], "scores": [0.0] * 3},
        "no-bos": {"add_bos_token": True},
        "bos-out-of-range": {"add_bos_token": True, "bos_token_id": 3},
    }
    folder.mkdir()
    for name, fault in faults.items():
        write_gguf(folder / f"{name}.gguf", {**sound, **fault})


def write_json(path: Path, value: Any) -> None:
    path.write_text(json.dumps(value, ensure_ascii=False, separators=(",", ":")) + "\n", encoding="utf-8")


def write_case(case: Case) -> None:
    folder = OUT / case.name
    folder.mkdir()
    tokenizer = assemble(case)
    saved = json.loads(tokenizer.to_str())
    if case.name == "gpt2":
        # The published file is of the library's first format: no type, and each merge as one string.
        del saved["model"]["type"]
        saved["model"]["merges"] = [" ".join(pair) for pair in saved["model"]["merges"]]
    write_json(folder / "tokenizer.json", saved)
    if case.gguf:
        write_gguf(folder / f"{case.name}.gguf", gguf_keys(case, tokenizer))

    reader = Tokenizer.from_file(str(folder / "tokenizer.json"))
    vocabulary = reader.get_vocab()
    ids = [reader.encode(text, add_special_tokens=False).ids for text in TEXTS]
    write_json(folder / "expected.json", {
        "ids": ids, "decoded": [reader.decode(each, skip_special_tokens=False) for each in ids],
        "prefix": reader.encode("").ids, "vocabulary_size": len(vocabulary),
        "last_token": max(vocabulary, key=vocabulary.__getitem__)})


def main() -> None:
    shutil.rmtree(OUT, ignore_errors=True)
    OUT.mkdir()
    write_json(OUT / "texts.json", TEXTS)
    for case in FAMILIES + OPTIONS:
        write_case(case)
    write_faulty_ggufs(OUT / "faulty")


if __name__ == "__main__":
    main()
