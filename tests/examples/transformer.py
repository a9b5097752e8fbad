"""The transformer example, with its cache, agrees with a NumPy model that has none."""
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np

WORDS, WIDTH, INNER, HEADS, KEY_HEADS, LAYERS = 97, 48, 80, 6, 2, 2
HEAD = WIDTH // HEADS

shapes: dict[str, tuple[int, ...]] = {
    "model.embed_tokens": (WORDS, WIDTH), "lm_head": (WORDS, WIDTH), "model.norm": (WIDTH,)}
for layer in range(LAYERS):
    shapes |= {f"model.layers.{layer}.{name}": shape for name, shape in {
        "input_layernorm": (WIDTH,), "post_attention_layernorm": (WIDTH,),
        "self_attn.q_proj": (WIDTH, WIDTH), "self_attn.o_proj": (WIDTH, WIDTH),
        "self_attn.k_proj": (KEY_HEADS * HEAD, WIDTH), "mlp.down_proj": (WIDTH, INNER),
        "self_attn.v_proj": (KEY_HEADS * HEAD, WIDTH), "mlp.gate_proj": (INNER, WIDTH),
        "mlp.up_proj": (INNER, WIDTH)}.items()}

random = np.random.default_rng(1)
weights, header, data = {}, {}, b""
for name, shape in shapes.items():
    bits = random.normal(len(shape) == 1, 0.2, shape).astype("<f4").view("<u4") >> 16
    weights[name] = (bits << 16).view("<f4").astype("f8")
    header[f"{name}.weight"] = {"dtype": "BF16", "shape": shape,
                                "data_offsets": [len(data), len(data) + 2 * bits.size]}
    data += bits.astype("<u2").tobytes()
text = json.dumps(header).encode()
text += b" " * (-len(text) % 8)
Path("model.safetensors").write_bytes(len(text).to_bytes(8, "little") + text + data)


def normed(x: Any, name: str) -> Any:
    return x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-5) * weights[name]


def rotated(x: Any) -> Any:
    angles = np.outer(np.arange(len(x)), 10000.0 ** (-np.arange(0, HEAD, 2) / HEAD))
    z = (x[:, :HEAD // 2] + 1j * x[:, HEAD // 2:]) * np.exp(1j * angles)
    return np.hstack([z.real, z.imag])


def scores_after(tokens: list[int]) -> Any:
    x = weights["model.embed_tokens"][tokens]
    for prefix in (f"model.layers.{layer}." for layer in range(LAYERS)):
        h = normed(x, prefix + "input_layernorm")
        q, k, v = (np.hsplit(h @ weights[f"{prefix}self_attn.{name}_proj"].T, count)
                   for name, count in zip("qkv", (HEADS, KEY_HEADS, KEY_HEADS)))
        mixed = []
        for head in range(HEADS):
            shared = head // (HEADS // KEY_HEADS)
            attention = np.tril(np.exp(rotated(q[head]) @ rotated(k[shared]).T / HEAD ** 0.5))
            mixed.append(attention @ v[shared] / attention.sum(1, keepdims=True))
        x = x + np.hstack(mixed) @ weights[prefix + "self_attn.o_proj"].T
        h = normed(x, prefix + "post_attention_layernorm")
        gate, up = (h @ weights[f"{prefix}mlp.{name}_proj"].T for name in ("gate", "up"))
        x = x + (gate / (1 + np.exp(-gate)) * up) @ weights[prefix + "mlp.down_proj"].T
    return weights["lm_head"] @ normed(x[-1], "model.norm")


command = [sys.argv[1], f"--heads={HEADS}", "--count=6", "--scores=scores.npy", "model.safetensors"]
for length in 1, 7, 300:
    tokens = random.integers(0, WORDS, length).tolist()
    printed = subprocess.check_output([*command, *map(str, tokens)], timeout=60)
    for _ in range(6):
        scores = scores_after(tokens)
        tokens.append(int(scores.argmax()))
    assert list(map(int, printed.split())) == tokens[length:]
    assert np.allclose(np.load("scores.npy"), scores, atol=1e-4)

for extra, cause in [([], "tokens"), (["97"], "97"), (["1", "--heads=5"], "heads")]:
    job = subprocess.run([*command, *extra], capture_output=True, text=True, timeout=60)
    assert job.returncode == 1 and cause in job.stderr, job
