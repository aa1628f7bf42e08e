"""A small chat model as a GGUF file, converted once from its published weights."""

import json
import os
from pathlib import Path

from platformdirs import user_cache_path

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
_FILES = ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"]


def model_file():
    """The file that ASSAY_TEST_GGUF names, else the small model from the user's cache folder."""
    if named := os.environ.get("ASSAY_TEST_GGUF"):
        if not Path(named).is_file():
            raise FileNotFoundError(f"ASSAY_TEST_GGUF names {named}, which is no file.")
        return Path(named).resolve()
    file = user_cache_path("assay-tests", ensure_exists=True) / f"{Path(MODEL).name}.gguf"
    if not file.exists():
        from huggingface_hub import snapshot_download

        partial = file.with_suffix(f".{os.getpid()}.partial")
        _convert(Path(snapshot_download(MODEL, allow_patterns=_FILES)), partial)
        partial.replace(file)
    return file


def _convert(folder, file):
    import gguf

    config = _json(folder / "config.json")
    writer = gguf.GGUFWriter(file, "llama")
    _describe_network(writer, config)
    _describe_tokenizer(writer, config, folder)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, weights in _tensors(folder / "model.safetensors"):
        if count := heads.get(name.split(".")[-2]):
            # The hub's rotary embedding pairs a head's two halves; llama.cpp pairs neighbours.
            halves = weights.reshape(count, 2, -1, weights.shape[1])
            weights = halves.swapaxes(1, 2).reshape(weights.shape)
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), weights)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _describe_network(writer, config):
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def _describe_tokenizer(writer, config, folder):
    from gguf import TokenType

    tokenizer = _json(folder / "tokenizer.json")
    vocabulary, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    added = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([TokenType.CONTROL if t in added else TokenType.NORMAL for t in tokens])
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(_json(folder / "tokenizer_config.json")["chat_template"])


def _tensors(file):
    """Each as float32. They are stored as bfloat16, which safetensors cannot give to numpy."""
    import numpy

    data = file.read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    for name, entry in json.loads(data[8:start]).items():
        if name != "__metadata__":
            assert entry["dtype"] == "BF16", entry
            first, last = entry["data_offsets"]
            bits = numpy.frombuffer(data[start + first : start + last], "<u2").astype("<u4") << 16
            yield name, bits.view("<f4").reshape(entry["shape"])


def _json(file):
    return json.loads(file.read_bytes())
