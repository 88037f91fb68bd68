# Llama is gated: the Secret hf-token holds a Hugging Face token under the key ACCESS_TOKEN.
framework: torchtune
accelerator: gpu:1
model: {uri: "hf://meta-llama/Llama-3.2-1B-Instruct", secret: hf-token}
dataset: hf://tatsu-lab/alpaca
args: {dataset: torchtune.datasets.alpaca_dataset, lora: {rank: 16, alpha: 32}, epochs: 1, batch_size: 4}
