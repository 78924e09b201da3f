"""Seeded damage to sound files. Set SEABENCH_MUTATIONS to run more rounds."""

import json
import os
import random
import re

from seabench import InputError

ROUNDS = int(os.environ.get("SEABENCH_MUTATIONS", "150"))
MARKS = [*',;\t \n\r"#.-+e:[](){}*&\0\x0b\x1c\x85\ufeff\u0663\u00b2\u00e9', "", "\n\n", "-->", '""']
NUMBERS = [
    "0",
    "-1",
    "0.5",
    "1e9",
    "1e15",
    "1e19",
    "1e200",
    "-1e308",
    "9" * 400,
    "nan",
    "inf",
    "1,5",
]
VALUES = [None, True, 0, -1, 0.5, 29_999, 10**19, 10**400, 1e308, "", "nan", "a\0", [], [0], {}]


def mutated(text, rng):
    for _ in range(rng.randint(1, 4)):
        start = rng.randrange(len(text) + 1)
        stop, kind = start + rng.randrange(4), rng.randrange(10)
        if kind < 4 and (numbers := list(re.finditer(r"[\d.]+", text))):
            start, stop = rng.choice(numbers).span()
            text = text[:start] + rng.choice(NUMBERS) + text[stop:]
        elif kind < 8:
            text = text[:start] + rng.choice(MARKS) + text[stop:]
        else:
            text = text[:start] + text[rng.randrange(len(text) + 1) :] * (kind == 8)
    return text.encode()


def flipped(data, rng):
    data = bytearray(data)
    for _ in range(rng.randint(1, 4)):
        data[rng.randrange(len(data))] = rng.choice([0, 1, 2, 3, 4, 8, 255, rng.randrange(256)])
    return bytes(data)


def restructured(data, rng):
    root = json.loads(data)
    for _ in range(rng.randint(1, 2)):
        node = root
        while node:
            key = rng.choice(list(node) if isinstance(node, dict) else range(len(node)))
            if isinstance(node[key], dict | list) and node[key] and rng.random() < 0.95:
                node = node[key]
                continue
            node[key] = json.loads(json.dumps(rng.choice(VALUES)))
            if rng.random() < 0.2:
                del node[key]
            break
    return json.dumps(root).encode()


def survives(path, sound, damage, read, rounds=ROUNDS):
    """Some damaged copies must be read and some refused, or the damage proves little."""
    refused = 0
    for seed in range(rounds):
        path.write_bytes(data := damage(sound, random.Random(seed)))
        try:
            read()
        except InputError:
            refused += 1
        except Exception as error:
            error.add_note(f"seed {seed}: {data[:600]!r}")
            raise
    assert 0 < refused < rounds
