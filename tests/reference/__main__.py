from tests.reference import PAGES, current

for path in PAGES:
    path.write_text(current(path), encoding="utf-8")
