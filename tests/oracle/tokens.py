"""CLIP's real vocabulary as a published tokenizer folder, and reference ids for hard captions."""

import functools
import importlib.util
from pathlib import Path

from common import save_json
from transformers import CLIPTokenizer

CAPTIONS = {
    "empty": "",
    "plain": "a red panda eating bamboo",
    "case and spaces": "  A  Cat\tON\n the MAT\u00a0today ",
    "contractions": "it's Bob's; they're sure we'll go, I'd say, don't you've I'm ''s",
    "digits": "4k 1080p 3.14159 ½ ٣ Ⅷ x²",
    "punctuation": "wow!!! (really?) -- yes... a/b #1 $5 @home",
    "accents": "Crème brûlée à São Paulo, ÜBER Straße",
    "decomposed accents": "cafe\u0301 nai\u0308ve",
    "chinese and japanese": "一只猫在草地上奔跑。 猫がジャンプする",
    "korean and thai": "고양이가 달린다 แมวกำลังวิ่ง",
    "cyrillic and arabic": "Кошка БЕЖИТ قطة تجري",
    "greek final sigma": "ΟΔΥΣΣΕΥΣ ΣΤΟ ΦΩΣ",
    "turkish": "İSTANBUL ılık",
    "emoji": "🐈 runs 👩‍👩‍👧 ❤️",
    "curly quotes": "the café’s “best” sign",
    "ligatures and wide forms": "ﬁne ﬂow ＡＢＣ１２３，ｶﾞ",
    "html": "fish &amp; chips &amp;amp; &quot;peas&quot; caf&eacute; &#39;x&#x27; AT&T &zzz;",
    "control characters": "a\x01b \ufeffc",
    "repeated letters": "aaaaaaaaaaaaaaaaaaaaa zzzzzzz hahahahaha",
    "too long": "supercalifragilistic waves " * 40,
}


@functools.cache
def open_clip_tokenizer():
    """Loaded by itself, as importing the package would need torchvision and timm."""
    path = Path(importlib.util.find_spec("open_clip").origin).with_name("tokenizer.py")
    spec = importlib.util.spec_from_file_location("open_clip_tokenizer", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.SimpleTokenizer()


def write(out):
    reference = open_clip_tokenizer()
    vocabulary = {token: index for token, index in reference.encoder.items() if index < 49406}
    vocabulary |= {"<|startoftext|>": 49406, "<|endoftext|>": 49407}
    merges = list(reference.bpe_ranks)

    folder = out / "tiny/tokenizer"  # as ModelScope publishes it
    save_json(folder / "vocab.json", vocabulary)
    save_json(folder / "special_tokens_map.json", {"pad_token": "!"})
    lines = ["#version: 0.2", *(" ".join(pair) for pair in merges)]
    (folder / "merges.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")

    current = CLIPTokenizer(vocab=vocabulary, merges=merges)
    current.save_pretrained(out / "tokenizer-json")  # as transformers saves it now
    rows = {
        name: {
            "caption": caption,
            "open_clip": reference([caption])[0].tolist(),
            "transformers": current(caption, padding="max_length", max_length=77, truncation=True).input_ids,
        }
        for name, caption in CAPTIONS.items()
    }
    save_json(out / "tokens.json", rows)
