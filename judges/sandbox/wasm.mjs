// Runs in Deno: loads Pyodide, runs one script among its files, and saves the files that it leaves. See wasm.py.
import { pathToFileURL } from "node:url";

const SCRATCH = "/sandbox-scratch", OUT_OF_TIME = 124, SIGINT = 2, NO_SPACE = 51;
const request = JSON.parse(Deno.readTextFileSync(Deno.args[0]));

const { loadPyodide } = await import(pathToFileURL(`${request.pyodide}/pyodide.mjs`));
const pyodide = await loadPyodide({
  indexURL: request.pyodide,
  env: { HOME: "/tmp", PYTHONHASHSEED: "0", PYTHONUNBUFFERED: "1", PYTHONDONTWRITEBYTECODE: "1" },
});
const { FS } = pyodide;

function writeAll(stream, bytes) {
  for (let at = 0; at < bytes.length; ) at += stream.writeSync(bytes.subarray(at));
  return bytes.length;
}

function layOut() {
  if (request.packages) FS.writeFile("/packages.zip", Deno.readFileSync(request.packages), { canOwn: true });
  for (const [path, content] of Object.entries(request.files)) {
    FS.mkdirTree(`${SCRATCH}/${path}`.replace(/\/[^/]*$/, ""));
    FS.writeFile(`${SCRATCH}/${path}`, Uint8Array.fromBase64(content));
  }
  FS.chdir(SCRATCH);
}

// Pyodide keeps files in memory, with no limit of its own.
function limitDisk() {
  const { write } = FS, sizes = new Map();
  let used = 0;
  FS.write = (stream, buffer, offset, length, position, ...rest) => {
    const end = (position ?? stream.position) + length, { node } = stream;
    if (FS.isFile(node.mode) && end > node.usedBytes) {
      if (used + length > request.disk) { // Some may have been deleted or cut short since they were counted.
        for (const each of sizes.keys()) sizes.set(each, each.parent.contents[each.name] === each ? each.usedBytes : 0);
        used = [...sizes.values()].reduce((sum, size) => sum + size, 0);
      }
      if (used - (sizes.get(node) ?? 0) + end > request.disk) throw new FS.ErrnoError(NO_SPACE);
      used += end - (sizes.get(node) ?? 0);
      sizes.set(node, end);
    }
    return write(stream, buffer, offset, length, position, ...rest);
  };
}

// Python reads element 0 now and then for a signal, so a getter can interrupt it without a second thread.
function interruptAt(deadline) {
  const clock = { isLate: false, get 0() {
    if (this.isLate || Date.now() < deadline) return 0;
    this.isLate = true;
    return SIGINT;
  }, set 0(_) {} };
  pyodide.setInterruptBuffer(clock);
  return clock;
}

function* filesIn(folder) {
  for (const name of FS.readdir(folder).filter((each) => each !== "." && each !== "..")) {
    const path = `${folder}/${name}`, { mode, size } = FS.lstat(path);
    if (FS.isDir(mode)) yield* filesIn(path);
    else if (FS.isFile(mode)) yield { path, size };
  }
}

// The smallest first. One that does not fit is only named.
function saveFiles() {
  const saved = Object.create(null);
  let room = request.keep;
  FS.ignorePermissions = true;
  for (const { path, size } of [...filesIn(SCRATCH)].sort((a, b) => a.size - b.size)) {
    const name = path.slice(SCRATCH.length + 1);
    if (name !== request.script) saved[name] = (room -= size) >= 0 ? FS.readFile(path).toBase64() : null;
  }
  Deno.writeTextFileSync(request.result, JSON.stringify(saved));
}

layOut();
limitDisk();
pyodide.setStdin({ stdin: () => null });
pyodide.setStdout({ write: (bytes) => writeAll(Deno.stdout, bytes) });
pyodide.setStderr({ write: (bytes) => writeAll(Deno.stderr, bytes) });
const main = pyodide.runPython(`${request.main}\nmain`, { globals: pyodide.toPy({}) });

writeAll(Deno.stdout, new TextEncoder().encode("+"));
const clock = interruptAt(Date.now() + 1000 * request.seconds);
let code = 1;
try {
  code = Number(main(request.script));
} catch (error) {
  if (error?.name === "ExitStatus") code = error.status;
  else console.error(`WebAssemblyError: ${String(error?.message ?? error).trim().split("\n").pop()}`);
}
if (request.result) saveFiles();
Deno.exit(clock.isLate ? OUT_OF_TIME : code);
