"""The quote matcher on a model judge's real excerpts: `uv run benchmarks/quotes.py OPEN_PROOF_CORPUS.jsonl`."""

import json
import random
import sys
from pathlib import Path

from judges.graders.llm.quotes import locate

rows = [json.loads(line) for line in Path(sys.argv[1]).read_text(encoding="utf-8").splitlines()]
chance = random.Random(0)
quotes = [
    (issue["text"], row)
    for row in rows
    for issue in (row["llm_judgment"] or {}).get("issues") or []
    if (issue.get("text") or "").strip()
]
for shortest in (1, 30):
    kept = [(quote, row) for quote, row in quotes if len(quote) >= shortest]
    exact = sum(quote in row["proof"] for quote, row in kept)
    own = sum(locate(quote, {"": row["proof"]})["quote_found"] for quote, row in kept)
    others = [chance.choice([each for each in rows if each["problem_id"] != row["problem_id"]]) for _, row in kept]
    stray = sum(
        locate(quote, {"": other["proof"]})["quote_found"] for (quote, _), other in zip(kept, others, strict=True)
    )
    print(
        f"{len(kept)} of {shortest}+ characters: {exact} exact, {own} in their own proof, {stray} in an unrelated one"
    )
