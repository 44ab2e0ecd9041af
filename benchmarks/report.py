"""Building and opening a report: `uv run benchmarks/report.py OPEN_PROOF_CORPUS.jsonl FOLDER [REVIEWS]`.

Real proofs, each made distinct, get scripted reviews. The study and its report are left in FOLDER.
"""

import json
import shutil
import sys
import time
from itertools import cycle, islice
from pathlib import Path

from grading import GRADE, provider
from measure import JUDGES, measure
from playwright.sync_api import sync_playwright

proofs = [json.loads(line) for line in Path(sys.argv[1]).read_text(encoding="utf-8").splitlines()]
folder, reviews = Path(sys.argv[2]).resolve(), int(sys.argv[3]) if sys.argv[3:] else 2296
folder.mkdir(parents=True, exist_ok=True)
with (folder / "submissions.jsonl").open("w") as file:
    for n, row in enumerate(islice(cycle(proofs), reviews // 4)):
        statement, text = proofs[n // 7 % len(proofs)]["problem"], f"Step 17 follows in copy {n}.\n\n{row['proof']}"
        print(
            json.dumps({"problem_id": f"p{n // 7}", "solver": f"s{n % 7}", "problem": statement, "text": text}),
            file=file,
        )
with provider(0) as address:
    (folder / "panel.yaml").write_text(
        json.dumps({"judges": [{"model": f"openai/j{n}", "api_base": address} for n in range(4)]})
    )
    measure(GRADE, folder)
print(f"build {measure([*JUDGES, 'report'], folder)}, file {(folder / 'report.html').stat().st_size / 1e6:.0f} MB")
with sync_playwright() as playwright:
    page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(offline=True)
    began = time.monotonic()
    page.goto((folder / "report.html").as_uri())
    page.wait_for_selector("output:not(:empty)")
    print(f"open {time.monotonic() - began:.1f} s")
    began = time.monotonic()
    page.click("#grid a")
    page.wait_for_selector("dialog .reviews")
    print(f"a submission {time.monotonic() - began:.1f} s")
