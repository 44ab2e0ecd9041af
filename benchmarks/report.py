"""Building and opening a report: `uv run --with nh3 benchmarks/report.py OPEN_PROOF_CORPUS.jsonl FOLDER [REVIEWS]`.

Real proofs, each made distinct, get scripted reviews. The first release grades them, and each release builds a report
of that study. It is left in FOLDER. Only the first release needs nh3.
"""

import json
import shutil
import sys
import time
from itertools import cycle, islice
from pathlib import Path

from grading import FIRST_RELEASE, GRADE, first_release, provider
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
with provider(0) as address, first_release() as as_released:
    (folder / "panel.yaml").write_text(
        json.dumps({"judges": [{"model": f"openai/j{n}", "api_base": address} for n in range(4)]})
    )
    measure([*as_released, *GRADE], folder)
    before = measure([*as_released, *JUDGES, "report"], folder)
now = measure([*JUDGES, "report"], folder)
print(f"build {now}: {now.wall / before.wall:.2f} of the time at {FIRST_RELEASE} ({before})")
print(f"file {(folder / 'report.html').stat().st_size / 1e6:.0f} MB")
with sync_playwright() as playwright:
    page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(offline=True)
    steps = {
        "open": (lambda: page.goto((folder / "report.html").as_uri()), "output:not(:empty)"),
        "the first search": (lambda: page.fill("[name=words]", "incopy17."), "output:text-matches('^1 of')"),
        "a submission": (lambda: page.click("#grid a:visible"), "#case .reviews"),
    }
    for name, (act, result) in steps.items():
        began = time.monotonic()
        act()
        page.wait_for_selector(result)
        print(f"{name} {time.monotonic() - began:.1f} s")
