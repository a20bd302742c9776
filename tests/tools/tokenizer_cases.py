"""The pipelines of the tokenizer fixtures: one for each family of models, and some for the remaining options."""
from dataclasses import dataclass, field
from typing import Any

from tokenizers import AddedToken, Regex, normalizers, pre_tokenizers

MARK = "\u2581"

CONTRACTIONS = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
SPACES = r"|\s*[\r\n]+|\s+(?!\S)|\s+"
LEAD = r"[^\r\n\p{L}\p{N}]?"
UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
LLAMA3 = CONTRACTIONS + "|" + LEAD + r"\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*" + SPACES
QWEN2 = CONTRACTIONS + "|" + LEAD + r"\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*" + SPACES
QWEN35 = CONTRACTIONS + "|" + LEAD + r"[\p{L}\p{M}]+|\p{N}| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*" + SPACES
TEKKEN = f"{LEAD}{UPPER}*{LOWER}+|{LEAD}{UPPER}+{LOWER}*" + r"|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*" + SPACES
GPT_OSS = (f"{LEAD}{UPPER}*{LOWER}+{CONTRACTIONS}?|{LEAD}{UPPER}+{LOWER}*{CONTRACTIONS}?"
           + r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*" + SPACES)
DEEPSEEK = (r"\p{N}{1,3}", "[\u4e00-\u9fa5\u3040-\u309f\u30a0-\u30ff]+",
            r"""[!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+"""
            + r"|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+| ?[\p{P}\p{S}]+[\r\n]*" + SPACES)


@dataclass
class Case:
    name: str
    normalizer: normalizers.Normalizer | None = None
    pre_tokenizer: pre_tokenizers.PreTokenizer | None = None
    is_byte_level: bool = True
    ignore_merges: bool = False
    byte_fallback: bool = False
    fuse_unk: bool = False
    # The tokens that the post-processor puts before a text.
    prefix: tuple[str, ...] = ()
    added: tuple[AddedToken, ...] = ()
    # The GGUF's keys under tokenizer.ggml, other than its lists and ids. A case without any has no GGUF.
    gguf: dict[str, Any] = field(default_factory=dict)


def byte_level(*before: pre_tokenizers.PreTokenizer, use_regex: bool = False) -> pre_tokenizers.PreTokenizer:
    return pre_tokenizers.Sequence([*before, pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=use_regex)])


def split_by(*patterns: str) -> pre_tokenizers.PreTokenizer:
    return byte_level(*(pre_tokenizers.Split(Regex(pattern), "isolated") for pattern in patterns))


def pre(name: str) -> dict[str, Any]:
    return {"model": "gpt2", "pre": name}


def sentencepiece(name: str, **settings: Any) -> Case:
    return Case(name, is_byte_level=False, byte_fallback=True, fuse_unk=True, prefix=("<s>",), **settings)


MARK_SPACES = normalizers.Replace(" ", MARK)
LLAMA2_NORMALIZER = normalizers.Sequence([normalizers.Prepend(MARK), MARK_SPACES])
GEMMA_SPLIT = pre_tokenizers.Split(" ", "merged_with_previous")

FAMILIES = [
    Case("gpt2", pre_tokenizer=pre_tokenizers.ByteLevel(add_prefix_space=False), gguf=pre("gpt-2")),
    Case("pythia", normalizers.NFC(), byte_level(use_regex=True), added=(AddedToken("  "), AddedToken("   ")),
         gguf=pre("olmo")),
    Case("smollm2", pre_tokenizer=byte_level(pre_tokenizers.Digits(individual_digits=True), use_regex=True),
         gguf=pre("smollm")),
    Case("smollm3", pre_tokenizer=split_by(LLAMA3), ignore_merges=True, gguf=pre("smaug-bpe")),
    Case("llama3", pre_tokenizer=split_by(LLAMA3), ignore_merges=True, prefix=("<s>",), gguf=pre("llama-bpe")),
    Case("qwen2", normalizers.NFC(), split_by(QWEN2), gguf=pre("qwen2")),
    Case("qwen35", normalizers.NFC(), split_by(QWEN35), gguf=pre("qwen35")),
    Case("tekken", pre_tokenizer=split_by(TEKKEN), ignore_merges=True, prefix=("<s>",), gguf=pre("tekken")),
    Case("phi4", pre_tokenizer=byte_level(pre_tokenizers.Split(Regex(LLAMA3), "removed", invert=True)),
         gguf=pre("dbrx")),
    Case("gpt-oss", pre_tokenizer=split_by(GPT_OSS), gguf=pre("gpt-4o")),
    Case("deepseek-v3", normalizers.Sequence([]), split_by(*DEEPSEEK), prefix=("<s>",),
         gguf={**pre("deepseek-v3"), "add_bos_token": True}),
    Case("glm4", pre_tokenizer=split_by(LLAMA3), ignore_merges=True, prefix=("<unk>", "<s>"), gguf=pre("glm4")),
    sentencepiece("llama2", normalizer=LLAMA2_NORMALIZER, gguf={"model": "llama"}),
    sentencepiece("phi3", normalizer=LLAMA2_NORMALIZER, gguf={"model": "llama"},
                  added=(AddedToken("<|end|>", rstrip=True, special=True),)),
    sentencepiece("mistral", pre_tokenizer=pre_tokenizers.Metaspace(prepend_scheme="first", split=False),
                  gguf={"model": "llama", "metaspace.prepend_scheme": "first"}),
    sentencepiece("gemma3", normalizer=MARK_SPACES, pre_tokenizer=GEMMA_SPLIT,
                  added=(AddedToken(MARK * 2, normalized=True), AddedToken("\n\n", normalized=False)),
                  gguf={"model": "llama", "add_space_prefix": False}),
    sentencepiece("gemma4", normalizer=MARK_SPACES, pre_tokenizer=GEMMA_SPLIT,
                  gguf={"model": "gemma4", "add_bos_token": False}),
]

OPTIONS = [
    *(Case(f"split-{behavior}".replace("_", "-"), is_byte_level=False,
           pre_tokenizer=pre_tokenizers.Split(Regex(r"[ \d]"), behavior))
      for behavior in ("removed", "merged_with_previous", "merged_with_next", "contiguous")),
    Case("prefix-space", normalizers.NFKC(),
         pre_tokenizers.Sequence([pre_tokenizers.Digits(), pre_tokenizers.ByteLevel(add_prefix_space=True)])),
    Case("metaspace", normalizers.NFKD(), pre_tokenizers.Metaspace(), is_byte_level=False, fuse_unk=True),
    Case("added-tokens", normalizers.Sequence([normalizers.NFD(), normalizers.Replace(Regex(r"\d+"), "0")]),
         is_byte_level=False,
         added=(AddedToken("<|end|>", lstrip=True, special=True), AddedToken("cat", single_word=True),
                AddedToken("caf\u00e9", normalized=True), AddedToken("345", normalized=False, rstrip=True))),
]
