const grid = document.getElementById("grid");
const filters = document.getElementById("filters");
const dialog = document.querySelector("dialog");
const headings = [...grid.tHead.rows[0].cells];
const statements = new Map([...document.querySelectorAll("[data-problem]")].map((each) => [each.dataset.problem, each]));

const cases = [...grid.querySelectorAll("a")].map((link) => ({
  link,
  problem: link.closest("tr").cells[0].textContent,
  solver: headings[link.parentElement.cellIndex].textContent,
  detail: document.getElementById(`text-${link.hash.slice(1)}`),
}));

function searchable(each) {
  const html = `${statements.get(each.problem)?.text ?? ""} ${each.detail?.text ?? ""}`;
  const text = html.replace(/<[^>]*>/g, "").replaceAll("&#39;", "'").replace(/&#34;|&quot;/g, '"');
  return `${each.problem} ${each.solver} ${text}`.toLowerCase();
}

function matches(each, { solver, grade, tag, dispute, words }) {
  const { dataset } = each.link;
  if (solver && each.solver !== solver) return false;
  if (grade && !each.link.querySelector(`.${grade}`)) return false;
  if (tag && !dataset.tags.split(" ").includes(tag)) return false;
  if (dispute && dataset.dispute !== dispute && dataset.dispute !== "pass") return false;
  return words.toLowerCase().split(/\s+/).every((word) => !word || (each.words ??= searchable(each)).includes(word));
}

function filter() {
  const wanted = Object.fromEntries(new FormData(filters));
  for (const each of cases) each.link.hidden = !matches(each, wanted);
  for (const row of grid.rows) {
    if (row.rowIndex) row.hidden = !row.querySelector("a:not([hidden])");
    for (const cell of row.cells) {
      cell.hidden = Boolean(wanted.solver && cell.cellIndex && headings[cell.cellIndex].textContent !== wanted.solver);
    }
  }
  filters.querySelector("output").value = `${cases.filter((each) => !each.link.hidden).length} of ${cases.length} submissions`;
}

const current = () => cases.find((each) => each.link.hash === location.hash);

function openCase() {
  const each = current();
  if (!each) return dialog.close();
  const { attempt } = each.link.dataset;
  document.getElementById("case-title").textContent = `${each.problem} by ${each.solver}${attempt ? `, attempt ${attempt}` : ""}`;
  document.getElementById("case-link").href = each.link.hash;
  // This HTML was escaped and sanitised when the report was built.
  dialog.querySelector("#case-problem .prose").innerHTML = statements.get(each.problem)?.text ?? "";
  const body = document.getElementById("case-body");
  if (each.detail) body.innerHTML = each.detail.text;
  else body.textContent = `${each.link.title}. The rest was left out of this report; judges show has it.`;
  for (const section of body.children) section.tabIndex = 0;
  if (!dialog.open) dialog.showModal();
}

function step(by) {
  const shown = cases.filter((each) => !each.link.hidden);
  const next = shown[shown.indexOf(current()) + by];
  if (next) location.replace(next.link.hash);
}

function showQuote(name) {
  for (const mark of dialog.querySelectorAll("mark")) mark.classList.toggle("chosen", mark.dataset.quotes.split(" ").includes(name));
  const first = dialog.querySelector("mark.chosen");
  first?.closest("details")?.setAttribute("open", "");
  first?.scrollIntoView({ block: "center" });
}

async function save(figure, format) {
  const source = new XMLSerializer().serializeToString(figure.querySelector("svg"));
  let address = `data:image/svg+xml,${encodeURIComponent(source)}`;
  if (format === "png") {
    const image = Object.assign(new Image(), { src: address });
    await image.decode();
    const canvas = Object.assign(document.createElement("canvas"), { width: 3 * image.width, height: 3 * image.height });
    canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
    address = canvas.toDataURL("image/png");
  }
  Object.assign(document.createElement("a"), { href: address, download: `${figure.dataset.name}.${format}` }).click();
}

document.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (!button) return;
  if (button.dataset.save) save(button.closest("figure"), button.dataset.save);
  if (button.dataset.quote) showQuote(button.dataset.quote);
  if (button.dataset.step) step(Number(button.dataset.step));
  if ("close" in button.dataset) dialog.close();
});
dialog.addEventListener("close", () => {
  const each = current();
  if (!each || dialog.open) return;
  history.replaceState(null, "", location.href.split("#")[0]);
  each.link.focus();
});
filters.addEventListener("input", filter);
filters.addEventListener("submit", (event) => event.preventDefault());
addEventListener("hashchange", openCase);
addEventListener("beforeprint", () => document.querySelectorAll("details.more").forEach((each) => (each.open = true)));
filter();
openCase();
