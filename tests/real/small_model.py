"""Write SmolLM2 as a GGUF file for llama.cpp: `python small_model.py OUT.gguf [SIZE]`.

SIZE is 135M (the default), 360M or 1.7B.
It needs `pip install gguf huggingface_hub ml_dtypes safetensors`.
"""

import json
import sys
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401 - teaches NumPy bfloat16
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

MODEL = f"HuggingFaceTB/SmolLM2-{sys.argv[2] if sys.argv[2:] else '135M'}-Instruct"


def fetched(name):
    return json.loads(Path(hf_hub_download(MODEL, name)).read_text("utf-8"))


def describe(writer, config):
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])


def add_tokenizer(writer, tokenizer):
    vocabulary, special = tokenizer["model"]["vocab"], {t["id"] for t in tokenizer["added_tokens"]}
    kinds = (gguf.TokenType.NORMAL, gguf.TokenType.CONTROL)
    merges = tokenizer["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(vocabulary, key=vocabulary.get))
    writer.add_token_types([kinds[id in special] for id in range(len(vocabulary))])
    writer.add_token_merges([each if isinstance(each, str) else " ".join(each) for each in merges])
    writer.add_chat_template(fetched("tokenizer_config.json")["chat_template"])


def add_weights(writer, config):
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    half_head = config["hidden_size"] // config["num_attention_heads"] // 2
    for name, weight in load_file(hf_hub_download(MODEL, "model.safetensors")).items():
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            # llama.cpp rotates neighbouring rows, and the checkpoint the two halves of a head.
            halves = weight.reshape(-1, 2, half_head, weight.shape[1])
            weight = halves.swapaxes(1, 2).reshape(weight.shape)
        precision = "float32" if weight.ndim == 1 else "float16"
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), weight.astype(precision))


if __name__ == "__main__":
    writer, config = gguf.GGUFWriter(sys.argv[1], "llama"), fetched("config.json")
    describe(writer, config)
    add_tokenizer(writer, fetched("tokenizer.json"))
    add_weights(writer, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
