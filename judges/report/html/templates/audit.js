const articles = [...document.querySelectorAll("article")];
const expert = document.getElementById("expert");
const progress = document.getElementById("progress");
const key = (name) => `judges-audit:${name}`;
const gradeOf = (article) => article.querySelector("input:checked")?.value ?? "";
const noteOf = (article) => article.querySelector("textarea");
let isKept = true;

function restore() {
  expert.value = localStorage.getItem(key("expert")) ?? "";
  for (const article of articles) {
    const kept = JSON.parse(localStorage.getItem(key(article.dataset.item)) ?? "{}");
    for (const radio of article.querySelectorAll("input")) radio.checked = radio.value === kept.grade;
    noteOf(article).value = kept.note ?? "";
  }
}

function keep(article) {
  localStorage.setItem(key("expert"), expert.value);
  if (!article) return;
  localStorage.setItem(key(article.dataset.item), JSON.stringify({ grade: gradeOf(article), note: noteOf(article).value }));
}

function withStorage(action) {
  try {
    action();
  } catch {
    isKept = false;
  }
  const warning = isKept ? "" : ". This browser cannot keep them: download before you close the page.";
  progress.textContent = `${articles.filter(gradeOf).length} of ${articles.length} graded${warning}`;
}

// A leading apostrophe keeps a spreadsheet from reading a cell as a formula.
const cell = (text) => `"${(/^\s*[=+\-@]/.test(text) ? "'" + text : text).replaceAll('"', '""')}"`;

function download() {
  const rows = articles.map((article) => [article.dataset.item, expert.value.trim(), gradeOf(article), noteOf(article).value]);
  const lines = [["item", "judge", "grade", "note"], ...rows].map((row) => row.map(cell).join(",") + "\r\n");
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(["\ufeff", ...lines], { type: "text/csv" }));
  link.download = "sheet.csv";
  link.click();
}

withStorage(restore);
document.addEventListener("input", (event) => withStorage(() => keep(event.target.closest("article"))));
document.getElementById("download").addEventListener("click", download);
