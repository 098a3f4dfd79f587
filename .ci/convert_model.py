"""Downloads one of HuggingFaceTB's SmolLM2 Instruct models, and writes it as a Q8_0 file for llama.cpp.

llama.cpp's own converter needs PyTorch, which is many times larger than the model that the tests use.
"""

import argparse
import json
import tempfile
from pathlib import Path

import gguf
import numpy
import safetensors
from huggingface_hub import hf_hub_download

FILES = ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"]
QUANTISATION = gguf.GGMLQuantizationType.Q8_0


def write_shape(writer, config):
    """Describe the network."""
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])


def write_tokeniser(writer, folder):
    """Copy the vocabulary, its merges, the special tokens and the chat template."""
    tokeniser = json.loads((folder / "tokenizer.json").read_bytes())
    vocabulary = tokeniser["model"]["vocab"]
    special = {token["content"] for token in tokeniser["added_tokens"]}
    tokens = sorted(vocabulary, key=vocabulary.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
    writer.add_add_bos_token(False)
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)


def as_floats(tensor):
    """Widen a tensor of bfloat16, which is the upper half of a float32."""
    if tensor["dtype"] != "BF16":
        raise SystemExit(f"Only BF16 weights can be converted, and these are {tensor['dtype']}.")
    halves = numpy.frombuffer(tensor["data"], numpy.uint16)
    return (halves.astype(numpy.uint32) << 16).view(numpy.float32).reshape(tensor["shape"])


def interleaved(weights, heads):
    """Order a head's rows as llama.cpp rotates them: in neighbouring pairs, and not in two halves."""
    return weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)


def write_weights(writer, folder, config):
    """Quantise each matrix, and keep each vector as it is."""
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in safetensors.deserialize((folder / "model.safetensors").read_bytes()):
        weights = as_floats(tensor)
        if name.endswith("q_proj.weight"):
            weights = interleaved(weights, config["num_attention_heads"])
        if name.endswith("k_proj.weight"):
            weights = interleaved(weights, config["num_key_value_heads"])
        new_name = names.get_name(name, try_suffixes=(".weight",))
        if weights.ndim == 1:
            writer.add_tensor(new_name, weights)
        else:
            writer.add_tensor(new_name, gguf.quantize(weights, QUANTISATION), raw_dtype=QUANTISATION)


def convert(folder, output):
    """Write the model in a folder to one file."""
    config = json.loads((folder / "config.json").read_bytes())
    writer = gguf.GGUFWriter(output, "llama")
    write_shape(writer, config)
    write_tokeniser(writer, folder)
    write_weights(writer, folder, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def main():
    """Convert the model that the command line names."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="such as HuggingFaceTB/SmolLM2-360M-Instruct")
    parser.add_argument("output")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in FILES:
            hf_hub_download(options.model, name, local_dir=scratch)
        convert(Path(scratch), options.output)


if __name__ == "__main__":
    main()
