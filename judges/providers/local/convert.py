"""SmolLM-style Llama weights, from safetensors to 8-bit GGUF, without torch."""

import json
from collections.abc import Iterator
from pathlib import Path

import gguf
import numpy as np
from numpy.typing import NDArray

from judges.core.errors import InputError
from judges.core.record import Json

_Q8 = gguf.GGMLQuantizationType.Q8_0


def require_convertible(name: str, folder: Path) -> None:
    """Refuse what this converter would get subtly wrong: other architectures, rotations or tokenisers."""
    if (folder / "config.json").exists() and (folder / "tokenizer.json").exists():
        config = _json(folder / "config.json")
        steps = (_json(folder / "tokenizer.json").get("pre_tokenizer") or {}).get("pretokenizers", [])
        is_llama = config.get("model_type") == "llama" and not config.get("rope_scaling")
        if is_llama and [step["type"] for step in steps] == ["Digits", "ByteLevel"]:
            return
    raise InputError(
        f"{name} has no GGUF file, and only models of the SmolLM2 kind are converted here. "
        f"Name a GGUF repository (often {name}-GGUF), or a .gguf file."
    )


def convert(folder: Path, target: Path) -> None:
    config = _json(folder / "config.json")
    writer = gguf.GGUFWriter(target, "llama")
    _describe_network(writer, config)
    _describe_tokeniser(writer, folder, config["vocab_size"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, tensor in _tensors(folder):
        if count := heads.get(name.split(".")[-2]):
            # llama.cpp rotates neighbouring rows; these weights pair each head's two halves.
            tensor = tensor.reshape(count, 2, -1, tensor.shape[-1]).swapaxes(1, 2).reshape(tensor.shape)
        renamed = names.get_name(name, try_suffixes=(".weight",)) or name
        if tensor.ndim == 2:
            writer.add_tensor(renamed, gguf.quantize(tensor, _Q8), raw_dtype=_Q8)
        else:
            writer.add_tensor(renamed, tensor)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _describe_network(writer: gguf.GGUFWriter, config: Json) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)


def _describe_tokeniser(writer: gguf.GGUFWriter, folder: Path, size: int) -> None:
    tokeniser = _json(folder / "tokenizer.json")
    added = {token["id"]: token["content"] for token in tokeniser["added_tokens"]}
    tokens = {number: token for token, number in tokeniser["model"]["vocab"].items()} | added
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([tokens.get(number, f"[unused{number}]") for number in range(size)])
    writer.add_token_types(
        [gguf.TokenType.CONTROL if number in added else gguf.TokenType.NORMAL for number in range(size)]
    )
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer, quiet=True)


def _tensors(folder: Path) -> Iterator[tuple[str, NDArray[np.float32]]]:
    """Read safetensors directly: its own library needs torch for bfloat16."""
    for path in sorted(folder.glob("model*.safetensors")):
        data = np.memmap(path, mode="r")
        start = 8 + int.from_bytes(data[:8].tobytes(), "little")
        index = json.loads(data[8:start].tobytes())
        index.pop("__metadata__", None)
        for name, entry in index.items():
            raw = data[start + entry["data_offsets"][0] : start + entry["data_offsets"][1]]
            if entry["dtype"] == "BF16":  # The upper half of a float32.
                values = (raw.view("<u2").astype(np.uint32) << 16).view(np.float32)
            else:
                values = raw.view({"F16": "<f2", "F32": "<f4"}[entry["dtype"]]).astype(np.float32)
            yield name, np.asarray(values).reshape(entry["shape"])


def _json(path: Path) -> Json:
    content: Json = json.loads(path.read_text(encoding="utf-8"))
    return content
