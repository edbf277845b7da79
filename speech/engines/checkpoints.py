"""Turning one of OpenAI's Whisper checkpoints into faster-whisper's format, without torch."""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import WhisperSpec
from safetensors import safe_open
from tokenizers import Tokenizer

WEIGHTS = "model.safetensors"
FILES = ("config.json", "generation_config.json", "preprocessor_config.json", "tokenizer.json", WEIGHTS)

_TIMESTAMP_SECONDS = 0.02


class Weights:
    """The tensors under one name of the checkpoint."""

    def __init__(self, file: Any, name: str) -> None:
        self._file, self._name = file, name

    def __truediv__(self, part: object) -> "Weights":
        return Weights(self._file, f"{self._name}.{part}")

    def get(self) -> Any:
        return self._file.get_tensor(self._name).astype(np.float32, copy=False)


def convert(source: Path, target: Path) -> None:
    shape, generation = (json.loads((source / name).read_text(encoding="utf-8-sig")) for name in FILES[:2])
    sizes = [shape[f"{side}_{what}"] for side in ("encoder", "decoder") for what in ("layers", "attention_heads")]
    spec = WhisperSpec(*sizes)
    with safe_open(source / WEIGHTS, "np") as file:
        _fill_encoder(spec.encoder, Weights(file, "model.encoder"))
        _fill_decoder(spec.decoder, Weights(file, "model.decoder"))
    spec.register_vocabulary(_vocabulary(source, shape["vocab_size"]))
    spec.config.suppress_ids = generation["suppress_tokens"]
    spec.config.suppress_ids_begin = generation["begin_suppress_tokens"]
    spec.config.alignment_heads = generation.get("alignment_heads", [])
    spec.config.lang_ids = sorted(generation.get("lang_to_id", {}).values())
    spec.validate()
    spec.optimize(quantization="int8")
    spec.save(str(target))
    for name in ("preprocessor_config.json", "tokenizer.json"):
        shutil.copyfile(source / name, target / name)


def _vocabulary(source: Path, size: int) -> list[str]:
    """Older tokenizers end before the timestamps."""
    numbered = Tokenizer.from_file(str(source / "tokenizer.json")).get_vocab()
    tokens = sorted(numbered, key=numbered.get)
    return tokens + [f"<|{step * _TIMESTAMP_SECONDS:.2f}|>" for step in range(size - len(tokens))]


def _fill_encoder(spec: Any, weights: Weights) -> None:
    for name in ("conv1", "conv2"):
        _linear(getattr(spec, name), weights / name)
    _fill_stack(spec, weights)


def _fill_decoder(spec: Any, weights: Weights) -> None:
    spec.embeddings.weight = spec.projection.weight = (weights / "embed_tokens.weight").get()
    _fill_stack(spec, weights)
    for number, layer in enumerate(spec.layer):
        layer_weights = weights / "layers" / number
        _attention(layer.attention, layer_weights, "encoder_attn", fused=("q", "kv"))


def _fill_stack(spec: Any, weights: Weights) -> None:
    spec.position_encodings.encodings = (weights / "embed_positions.weight").get()
    _norm(spec.layer_norm, weights / "layer_norm")
    for number, layer in enumerate(spec.layer):
        layer_weights = weights / "layers" / number
        _attention(layer.self_attention, layer_weights, "self_attn", fused=("qkv",))
        _norm(layer.ffn.layer_norm, layer_weights / "final_layer_norm")
        _linear(layer.ffn.linear_0, layer_weights / "fc1")
        _linear(layer.ffn.linear_1, layer_weights / "fc2")


def _attention(spec: Any, layer: Weights, name: str, fused: tuple[str, ...]) -> None:
    """CTranslate2 keeps the projections that share an input as one. Whisper's keys have no bias."""
    for linear, letters in zip(spec.linear, fused, strict=False):
        parts = {letter: layer / name / f"{letter}_proj" for letter in letters}
        linear.weight = np.concatenate([(part / "weight").get() for part in parts.values()])
        none = np.zeros(len(linear.weight) // len(letters), np.float32)
        linear.bias = np.concatenate([none if key == "k" else (part / "bias").get() for key, part in parts.items()])
    _linear(spec.linear[-1], layer / name / "out_proj")
    _norm(spec.layer_norm, layer / f"{name}_layer_norm")


def _linear(spec: Any, weights: Weights) -> None:
    spec.weight, spec.bias = (weights / "weight").get(), (weights / "bias").get()


def _norm(spec: Any, weights: Weights) -> None:
    spec.gamma, spec.beta = (weights / "weight").get(), (weights / "bias").get()
