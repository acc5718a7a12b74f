"""Texts as Wan's pipeline cleans them, with the real ftfy."""

import html.entities
import random

import ftfy
from common import save_json
from diffusers.pipelines.wan.pipeline_wan import prompt_clean

PIECES = [
    *"&&&##;;x<> \n\r\taeAE019[m",
    *["amp", "amp;", "lt;", "not", "notin;", "eacute", "EACUTE;", "#59;", "#x1b;", "#146", "rsquo;", "#768;"],
    *["\x1b", "\x1b[", "\x1b[1;31m", "\x00", "\x1f", "\x85", "\x93", "\ufeff", "\u2028", "\u3000", "\u0301"],
    *"＆；ﬁŉ’“猫",
]
MOJIBAKE = ["cafÃ©", "itâ€™s", "Ð¼Ð¸Ñ€"]


def has_no_mojibake(text):
    return ftfy.fix_text(text) == ftfy.fix_text(text, fix_encoding=False)


def write(out):
    draw = random.Random(0)
    names = html.entities.html5
    codes = [*range(0x3100), *range(0xFB00, 0x10010), 0x1F408, 0x1FFFE, 0x10FFFF]
    numbers = [*range(0x200), 0xD800, 0xFDD0, 0xFFFE, 0x1F408, 0x10FFFF, 0x110000, 10**30]
    groups = {
        "names": [f"a&{name}b" for name in names],
        "names in capitals": [f"a&{name.upper()}b" for name in names],
        "names beside a tag": [f"<i>&{name}b" for name in names],
        "numbers": [form.format(n) for n in numbers for form in ("a&#{};b", "a&#x{:X}z", "<a&#{};b")],
        "characters": [f"a {chr(code)} b" for code in codes],
        "terminal codes": [
            "\x1b[36;44ma cat\x1b[0m",
            "a\x1b[Kb",
            "a\x1b[?25lb",
            "a\x1b]0;title\x07b",
            "a\x1b[",
        ],
        "escaped again": ["&amp;amp;amp;amp;lt;", "<b>&amp;amp;amp;", "&amp;amp;amp;\n<b>\n&amp;amp;amp;"],
        "mixtures": ["".join(draw.choices(PIECES, k=draw.randint(1, 12))) for _ in range(20_000)],
    }
    rows = {
        name: [[text, prompt_clean(text)] for text in texts if has_no_mojibake(text)]
        for name, texts in groups.items()
    }
    save_json(
        out / "cleaning.json", {"same": rows, "mojibake": [[text, prompt_clean(text)] for text in MOJIBAKE]}
    )
