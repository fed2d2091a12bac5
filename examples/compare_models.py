"""Check three models on a backend, forward and backward. Needs `pip install transformers`.

python examples/compare_models.py vulkan [distilgpt2 resnet50 llama llama_large_vocabulary]
"""

import sys
from functools import partial
from typing import Any

import torch
import transformers

import opinfo

Example = tuple[torch.nn.Module, dict[str, Any]]
TEXT = "A conformance suite tells the author of a backend which operators are wrong, and on which inputs."


def distilgpt2() -> Example:
    name = "distilbert/distilgpt2"
    ids = transformers.AutoTokenizer.from_pretrained(name)(TEXT, return_tensors="pt").input_ids
    return transformers.AutoModelForCausalLM.from_pretrained(name), {"input_ids": ids, "labels": ids}


def resnet50() -> Example:
    model = transformers.AutoModelForImageClassification.from_pretrained("microsoft/resnet-50")
    return model, {"pixel_values": torch.randn(1, 3, 224, 224), "labels": torch.tensor([285])}


def llama(vocabulary: int = 1000) -> Example:
    config = transformers.LlamaConfig(
        vocab_size=vocabulary,
        hidden_size=64,
        intermediate_size=176,
        num_hidden_layers=2,
        num_attention_heads=4,
        num_key_value_heads=2,
    )
    ids = torch.randint(vocabulary, (2, 16))
    return transformers.LlamaForCausalLM(config), {"input_ids": ids, "labels": ids}


EXAMPLES = {
    "distilgpt2": distilgpt2,
    "resnet50": resnet50,
    "llama": llama,
    "llama_large_vocabulary": partial(llama, 128_256),
}


def main(backend: str, *names: str) -> None:
    for name in names or EXAMPLES:
        torch.manual_seed(0)
        model, batch = EXAMPLES[name]()
        print(f"== {name}", opinfo.compare(model, kwargs=batch, backend=backend, train=True), sep="\n", end="\n\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
