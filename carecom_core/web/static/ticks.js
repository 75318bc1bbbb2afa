// The sheet as a file. Verdicts wait in the browser, and leave as a table for the next run.

import { button, element } from "./dom.js";
import { Sheet } from "./sheet.js";

/** The browser's storage, which every tab shares; or this tab's memory, if that is blocked. @type {Record<string, string>} */
const ticks = (() => {
  try {
    return window.localStorage;
  } catch {
    return {};
  }
})();

/** @param {Entry} entry */
const keyOf = (entry) => `carecom ${location.pathname} ${entry.name} ${entry.drawing}`;
/** @param {Entry} entry @returns {Verdict} */
const stored = (entry) => (entry.approved ? "approve" : entry.rejected ? "reject" : null);
const unsaved = () => sheet.entries.filter((entry) => judge.verdictOf(entry) !== stored(entry));

/** @type {Judge} */
const judge = {
  verdictOf: (entry) => /** @type {Verdict} */ (ticks[keyOf(entry)]) ?? stored(entry),
  decide(entries, verdict) {
    for (const key of entries.map(keyOf)) {
      if (verdict) ticks[key] = verdict;
      else delete ticks[key];
    }
    show();
  },
};

function saveTable() {
  const rows = unsaved().map((entry) =>
    judge.verdictOf(entry) === "reject"
      ? { ...entry.row, remake: 1, approve: "" }
      : { ...entry.row, box: "", remake: "", approve: 1 },
  );
  /** @param {unknown} cell */
  const quoted = (cell) => `"${String(cell).replaceAll('"', '""')}"`;
  const lines = [Object.keys(rows[0]), ...rows.map(Object.values)].map((cells) =>
    cells.map(quoted).join(","),
  );
  const file = new Blob(["\ufeff", lines.join("\r\n"), "\r\n"], { type: "text/csv" });
  element("a", { href: URL.createObjectURL(file), download: "rejects.csv" }).click();
}

function show() {
  sheet.show();
  save.disabled = !unsaved().length;
}

const save = button(
  "Save rejects and approvals as CSV",
  saveTable,
  "Run the same job with this file as its table",
);
const sheet = new Sheet(judge, [save]);
window.addEventListener("storage", show);
show();
