#!/usr/bin/env python3
"""Draws random quantization configs, and records how vLLM's and SGLang's own code resolves each module.

Neither server is run, or needs to be installed. The few files that read configs are executed from their source trees,
and whatever else they import is a stand-in.
"""
import argparse
import copy
import importlib.abc
import importlib.machinery
import importlib.util
import logging
import random
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any
from unittest.mock import MagicMock

import torch
from transformers.quantizers.quantizers_utils import should_convert_module

from compact_json import dumps

FIXTURE = Path(__file__).resolve().parent.parent / "fixtures" / "server-cases.json"
VLLM = "vllm.model_executor.layers.quantization"
SGLANG = "sglang.srt.layers.quantization"
EXECUTED = {f"{VLLM}.{name}" for name in (
    "auto_gptq", "fp8", "modelopt", "inc.inc", "inc.config_parser", "utils.gptq_utils", "utils.quant_utils",
    "utils.config_utils", "compressed_tensors.utils", "compressed_tensors.compressed_tensors")} | {
    f"{SGLANG}.{name}" for name in (
        "auto_round", "fp8", "modelopt_quant", "utils", "gptq.gptq", "compressed_tensors.utils",
        "compressed_tensors.compressed_tensors")}

Config = dict[str, Any]
# [bits, group size, symmetric] of a quantized module, or one of these:
Answer = list[Any] | str
PLAIN, QUANTIZED, STOPS = "plain", "quantized", "stops"


class StandInType(type):
    def __getattr__(cls, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return MagicMock()


class StandIn(metaclass=StandInType):
    """Any class of a server. It remembers its first argument, which for a quantized method is its config."""

    def __init__(self, *arguments: Any, **named: Any) -> None:
        self.packed_modules_mapping: dict[str, list[str]] = {}
        self.first_argument = arguments[0] if arguments else None

    def __class_getitem__(cls, item: Any) -> type:
        return cls

    @staticmethod
    def get_from_keys_or(config: Config, keys: list[str], default: Any) -> Any:
        return next((config[key] for key in keys if key in config), default)

    @staticmethod
    def get_from_keys(config: Config, keys: list[str]) -> Any:
        return config[next(key for key in keys if key in config)]


CLASSES: dict[str, type] = {}


def class_named(name: str) -> type:
    """One class to a name, whichever module it is imported from, so that isinstance() works."""
    return CLASSES.setdefault(name, StandInType(name, (StandIn,), {}))


class StandInModule(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        if name == "get_scalar_types":
            return lambda: (MagicMock(), MagicMock())
        if name.startswith(("is_", "use_")):  # of the hardware: it is an NVIDIA GPU
            return lambda *arguments: name == "is_cuda"
        return class_named(name) if name[0].isupper() and not name.isupper() else MagicMock()


class Sources(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def __init__(self, roots: dict[str, Path]) -> None:
        self.roots = roots

    def find_spec(self, name: str, path: Sequence[str] | None,
                  target: ModuleType | None = None) -> importlib.machinery.ModuleSpec | None:
        package, *words = name.split(".")
        if package not in self.roots:
            return None
        if name in EXECUTED:
            return importlib.util.spec_from_file_location(name, self.roots[package].joinpath(*words).with_suffix(".py"))
        return importlib.machinery.ModuleSpec(name, self, is_package=True)

    def create_module(self, spec: importlib.machinery.ModuleSpec) -> ModuleType:
        return StandInModule(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        pass


@dataclass
class Module:
    """What a server asks its config about, and the checkpoint's layers that it is loaded from."""
    kind: str
    vllm_name: str
    sglang_name: str
    layers: list[str]


def modules_of_model() -> list[Module]:
    """A dense block, one with latent attention and experts, and a block 10 that `layers.1` can reach."""
    def single(name: str) -> Module:
        return Module("linear", name, name, [name])

    def fused(parent: str, name: str, members: list[str], in_sglang: str = "") -> Module:
        return Module("linear", f"{parent}.{name}", f"{parent}.{in_sglang or name}",
                      [f"{parent}.{member}" for member in members])

    experts = "model.layers.1.mlp.experts"
    return [
        Module("head", "lm_head", "lm_head", ["lm_head"]),
        single("model.layers.0.mlp.down_proj"),
        fused("model.layers.0.mlp", "gate_up_proj", ["gate_proj", "up_proj"]),
        fused("model.layers.0.self_attn", "qkv_proj", ["q_proj", "k_proj", "v_proj"]),
        single("model.layers.0.self_attn.o_proj"),
        Module("experts", experts, experts,
               [f"{experts}.{expert}.{kind}_proj" for expert in (0, 1) for kind in ("gate", "up", "down")]),
        fused("model.layers.1.self_attn", "fused_qkv_a_proj", ["q_a_proj", "kv_a_proj_with_mqa"],
              "fused_qkv_a_proj_with_mqa"),
        single("model.layers.10.mlp.down_proj"),
    ]


MODULES = modules_of_model()
NAME_ENDS = ["down_proj", "mlp.down_proj", "o_proj", "self_attn", "mlp", "experts", "qkv_proj", "gate_up_proj"]
PREFIXES = ["model.layers.0", "model.layers.1", "model.layers.0.self_attn", "model.layers.1.mlp.experts",
            "model.layers.0.self_attn.qkv_proj", "model.layers.0.mlp.gate", "layers.0.mlp.down_proj", "lm_head"]
PATTERNS = [
    ".*", ".*down_proj.*", "down_proj$", r"layers\.0\.mlp\.down_proj", r".*\.(q|k|v)_proj", r".*\.(gate|up)_proj",
    r".*experts\.\d+\..*", ".*experts.*", r".*\.experts$", ".*self_attn.*", r"model\.layers\.1.*", ".*qkv_proj",
    r".*\.(q|k|v|qkv)_proj$", ".*_a_proj.*", r".*layers\.0\..*", ".*lm_head", ".*o_proj", ".*k_proj",
]
WILDCARDS = ["model.layers.0*", "model.layers.1.*", "model.layers.0.self_attn*", "*mlp*", "*.down_proj", "*experts*",
             "model.layers.*.mlp.gate", "*.q_proj", "model.layers.1.mlp.experts.*"]
SETTINGS = [{"bits": 8}, {"bits": 8}, {"bits": 4}, {"group_size": 32}, {"bits": 8, "group_size": 64}]


def draw_keys(rng: random.Random, others: list[str]) -> list[list[str]]:
    """Runs of keys that share their settings: the layers of whole modules, as quantizers write them, and `others`."""
    runs = [module.layers for module in rng.sample(MODULES, rng.randint(0, 2))]
    runs += [[key] for key in rng.sample(others, rng.randint(1, 3))]
    rng.shuffle(runs)
    return runs


def draw_auto_round(rng: random.Random) -> Config:
    entries: Config = {}
    for run in draw_keys(rng, NAME_ENDS + PREFIXES + PATTERNS):
        entries.update(dict.fromkeys(run, rng.choice(SETTINGS + [{"bits": 16}])))
    # SGLang refuses a layer that is listed twice, with and without its wrapper. The audit does not know that.
    entries = {key: entry for key, entry in entries.items() if f"model.{key}" not in entries}
    blocks = rng.choice([{}, {"block_name_to_quantize": "model.layers"}, {"block_name_to_quantize": "model.layers.0"}])
    unusual = rng.choice([{}] * 20 + [{"packing_format": "auto_round"}, {"data_type": "nv_fp"}, {"bits": 6}])
    return {"quant_method": "auto-round", "bits": 4, "group_size": 128, "sym": True, **blocks, **unusual,
            "extra_config": entries}


def draw_gptq(rng: random.Random) -> Config:
    rules: Config = {}
    for pattern in rng.sample(PATTERNS + PREFIXES, rng.randint(1, 3)):
        sign = rng.choice(["-:", "+:", "+:", ""])
        rules[sign + pattern] = {} if sign == "-:" else rng.choice(SETTINGS)
    listed = [["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"], ["mlp.down_proj"]]
    unusual = rng.choice([{}] * 12 + [{"lm_head": True}, {"modules_in_block_to_quantize": listed}, {"sym": False},
                                      {"desc_act": True}, {"desc_act": True, "group_size": -1}, {"bits": 3}])
    return {"quant_method": "gptq", "bits": 4, "group_size": 128, "sym": True, "desc_act": False, **unusual,
            "dynamic": rules}


def draw_compressed_tensors(rng: random.Random) -> Config:
    patterns = [f"re:{pattern}" for pattern in PATTERNS]
    runs = draw_keys(rng, patterns + PREFIXES) + [["Linear"]] * (rng.random() < 0.7)
    rng.shuffle(runs)
    groups = {f"group_{rng.randrange(1000)}": {"targets": run, "weights": {
        "num_bits": rng.choice([4, 8]), "group_size": rng.choice([32, 128]), "symmetric": True, "type": "int",
        "strategy": "group"}} for run in runs}
    ignored = [key for run in draw_keys(rng, patterns + NAME_ENDS) for key in run] if rng.random() < 0.4 else []
    return {"quant_method": "compressed-tensors", "format": "pack-quantized", "config_groups": groups,
            "ignore": ignored}


def draw_fp8(rng: random.Random) -> Config:
    keys = [key for run in draw_keys(rng, NAME_ENDS + PREFIXES) for key in run]
    return {"quant_method": "fp8", "activation_scheme": "dynamic", "weight_block_size": [128, 128],
            rng.choice(["modules_to_not_convert", "ignored_layers"]): keys}


def draw_modelopt(rng: random.Random) -> Config:
    keys = [key for run in draw_keys(rng, NAME_ENDS + PREFIXES + WILDCARDS) for key in run]
    return {"quant_method": "modelopt", "quant_algo": "FP8", "ignore": keys}


Resolver = Callable[[Any, str], Answer]


def answer_of(bits: int, group_size: int, symmetric: bool) -> Answer:
    return PLAIN if bits >= 16 else [bits, group_size, symmetric]


def is_plain(method: Any) -> bool:
    return method is None or type(method).__name__.startswith("Unquantized")


def plain_or_quantized(config: Any) -> Resolver:
    return lambda layer, name: PLAIN if is_plain(config.get_quant_method(layer, name)) else QUANTIZED


def gptq_resolver(config: Any) -> Resolver:
    def resolve(layer: Any, name: str) -> Answer:
        method = config.get_quant_method(layer, name)
        if is_plain(method):
            return PLAIN
        own = method.first_argument
        return answer_of(own.weight_bits, own.group_size, own.is_sym)
    return resolve


def config_groups_resolver(config: Any, of_experts: Callable[[Any, str], Any]) -> Resolver:
    def resolve(layer: Any, name: str) -> Answer:
        is_experts = type(layer).__name__ in ("RoutedExperts", "FusedMoE")
        scheme = of_experts(layer, name) if is_experts else config.get_scheme_dict(layer, name)
        if scheme is None:
            return PLAIN
        return answer_of(scheme["weights"].num_bits, scheme["weights"].group_size, scheme["weights"].symmetric)
    return resolve


def load(name: str, *replaced: str) -> ModuleType:
    """A server's own module, with stand-ins for the classes that would build kernels."""
    module = importlib.import_module(name)
    for own in replaced:
        setattr(module, own, class_named(own))
    return module


def vllm_resolver(config: Config, tensors: dict[str, Config], mapping: dict[str, list[str]]) -> Resolver:
    def prepared(own: Any) -> Any:
        own.packed_modules_mapping = mapping
        return own

    def headers(*arguments: Any, **named: Any) -> dict[str, Config]:
        return tensors

    method = config["quant_method"]
    if method == "auto-round":
        load("vllm.transformers_utils.config").get_safetensors_params_metadata = headers
        own = prepared(load(f"{VLLM}.inc.inc").INCConfig.from_config(config))
        own.maybe_update_config("")

        def method_for(config: Any, layer: Any, name: str, scheme: Any) -> Answer:
            return answer_of(scheme.bits, scheme.group_size, scheme.sym)
        load(f"{VLLM}.inc.schemes.factory").resolve_scheme = lambda scheme: SimpleNamespace(
            get_linear_method=method_for, get_moe_method=method_for)
        return lambda layer, name: PLAIN if is_plain(found := own.get_quant_method(layer, name)) else found
    if method == "gptq":
        module = load(f"{VLLM}.auto_gptq", "AutoGPTQLinearMethod", "AutoGPTQMoEMethod")
        module.get_safetensors_params_metadata = headers
        module._SAFETENSORS_TO_TORCH_DTYPE = {"I32": torch.int32, "BF16": torch.bfloat16}
        module.is_list_of = lambda items, kind: isinstance(items[0], kind)
        module.AutoGPTQConfig.TYPE_MAP = dict.fromkeys(module.AutoGPTQConfig.TYPE_MAP)
        own = prepared(module.AutoGPTQConfig.from_config(config))
        own.maybe_update_config("")
        return gptq_resolver(own)
    if method == "compressed-tensors":
        module = load(f"{VLLM}.compressed_tensors.compressed_tensors")
        own = prepared(module.CompressedTensorsConfig.from_config(config))
        own._add_fused_moe_to_target_scheme_map()

        def of_experts(layer: Any, name: str) -> Any:
            """What get_moe_method() asks, before it picks a kernel."""
            schemes = [own.get_scheme_dict(layer, f"{name}.0.{kind}_proj") for kind in ("gate", "up", "down")]
            if any(scheme != schemes[0] for scheme in schemes):
                raise ValueError(name)
            return schemes[0]
        return config_groups_resolver(own, of_experts)
    if method == "fp8":
        module = load(f"{VLLM}.fp8", "Fp8LinearMethod", "Fp8MoEMethod")
        return plain_or_quantized(prepared(module.Fp8Config.from_config(config)))
    module = load(f"{VLLM}.modelopt", "build_linear_method")
    module.ModelOptFp8Config.FusedMoEMethodCls = StandIn
    return plain_or_quantized(prepared(module.ModelOptFp8Config.from_config(config)))


def sglang_resolver(config: Config, tensors: dict[str, Config], mapping: dict[str, list[str]]) -> Resolver:
    config["packed_modules_mapping"] = mapping  # as its model loader does
    method = config["quant_method"]
    if method == "auto-round":
        own = load(f"{SGLANG}.auto_round").AutoRoundConfig.from_config(config)
        return lambda layer, name: answer_of(*own.get_layer_config(layer, name))
    if method == "gptq":
        module = load(f"{SGLANG}.gptq.gptq", "GPTQMarlinLinearMethod", "GPTQMarlinMoEMethod")
        module.GPTQMarlinConfig.TYPE_MAP = dict.fromkeys(module.GPTQMarlinConfig.TYPE_MAP)
        module.GPTQMarlinLinearMethod.quant_config = MagicMock()
        own = module.GPTQMarlinConfig.from_config(config)
        own.set_checkpoint_tensor_names(tensors)
        return gptq_resolver(own)
    if method == "compressed-tensors":
        own = load(f"{SGLANG}.compressed_tensors.compressed_tensors").CompressedTensorsConfig.from_config(config)
        own.ignore_unmatched_layers = True
        return config_groups_resolver(own, lambda layer, name: own._get_moe_scheme_dict(layer, name, 1))
    if method == "fp8":
        module = load(f"{SGLANG}.fp8", "Fp8LinearMethod", "Fp8MoEMethod")
        return plain_or_quantized(module.Fp8Config.from_config(config))
    module = load(f"{SGLANG}.modelopt_quant", "ModelOptFp8LinearMethod", "ModelOptFp8MoEMethod")
    return plain_or_quantized(module.ModelOptFp8Config.from_config(config))


def answers(server: str, config: Config, plain: list[int]) -> list[Answer] | None:
    """An answer for each module, or None if the server refuses the config. Those of `plain` are stored unquantized."""
    tensors: dict[str, Config] = {}
    for index, module in enumerate(MODULES):
        suffix, dtype = ("weight", "BF16") if index in plain else ("qweight", "I32")
        tensors |= {f"{layer}.{suffix}": {"dtype": dtype} for layer in module.layers}
    names = [module.vllm_name if server == "vllm" else module.sglang_name for module in MODULES]
    mapping = {name.rsplit(".")[-1]: [layer.rsplit(".")[-1] for layer in module.layers]
               for name, module in zip(names, MODULES) if module.kind == "linear" and len(module.layers) > 1}
    try:
        resolve = (vllm_resolver if server == "vllm" else sglang_resolver)(copy.deepcopy(config), tensors, mapping)
    except ValueError:
        return None

    def ask(module: Module, name: str) -> Answer:
        kinds = {"linear": "LinearBase", "head": "ParallelLMHead",
                 "experts": "RoutedExperts" if server == "vllm" else "FusedMoE"}
        layer = class_named(kinds[module.kind])()
        layer.moe_config = layer.use_flashinfer_trtllm_moe = None
        try:
            return resolve(layer, name)
        except ValueError:
            return STOPS
    return [ask(module, name) for module, name in zip(MODULES, names)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vllm", type=Path, help="the folder of the package vllm")
    parser.add_argument("sglang", type=Path, help="the folder of the package sglang")
    parser.add_argument("--cases", type=int, default=100)
    parser.add_argument("--out", type=Path, default=FIXTURE)
    args = parser.parse_args()
    sys.meta_path.insert(0, Sources({"vllm": args.vllm, "sglang": args.sglang}))
    logging.disable(logging.WARNING)
    rng = random.Random(0)
    draws = [draw_auto_round, draw_gptq, draw_compressed_tensors, draw_fp8, draw_modelopt]
    cases: list[Config] = []
    for index in range(args.cases):
        config = draws[index % len(draws)](rng)
        plain = [place for place in range(len(MODULES)) if rng.random() < (0.1 if place else 0.5)]
        cases.append({"quantization_config": config, "plain": plain,
                      "vLLM": answers("vllm", config, plain), "SGLang": answers("sglang", config, plain)})
        if config["quant_method"] == "fp8":
            keys = config.get("modules_to_not_convert") or config["ignored_layers"]
            cases[-1]["transformers_converts"] = [[should_convert_module(layer, keys) for layer in module.layers]
                                                  for module in MODULES]
    args.out.write_text(dumps({"modules": [module.layers for module in MODULES], "cases": cases}) + "\n")


if __name__ == "__main__":
    main()
