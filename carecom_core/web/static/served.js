// The sheet with a server behind it: verdicts, edits and remakes take effect at once.

import { button, element } from "./dom.js";
import { Editor } from "./editor.js";
import { askJson, messageOf } from "./requests.js";
import { Sheet } from "./sheet.js";

const API = "_carecom/api/";
const POLL_MS = 1000;
const USUAL_CROPS = ["1:1", "4:5", "16:9"];

/** Verdicts that show before the server has them. @type {Map<string, Verdict>} */
const unsent = new Map();
/** Pictures that this page has asked to have remade. @type {Set<string>} */
const remaking = new Set();
let version = "";
/** Requests that read or change the state go one at a time, so that no old answer wins. */
let queue = Promise.resolve();

/** @type {Judge} */
const judge = {
  verdictOf(entry) {
    const stored = entry.approved ? "approve" : entry.rejected ? "reject" : null;
    return unsent.has(entry.name) ? (unsent.get(entry.name) ?? null) : stored;
  },
  decide(entries, verdict) {
    for (const entry of entries) unsent.set(entry.name, verdict);
    sheet.show();
    queue = queue.then(async () => {
      for (const { name, drawing } of entries) {
        await askJson(`${API}verdict`, { picture: name, shown: drawing, verdict }).catch(complain);
      }
      await fetchState();
      for (const { name } of entries) if (unsent.get(name) === verdict) unsent.delete(name);
      sheet.show();
    });
  },
  edit: openEditor,
};

async function fetchState() {
  const state = await askJson(`${API}state?has=${version}`).catch(() => null);
  const [done, total] = state?.progress ?? [];
  const running = total ? `Drawing: ${done} of ${total}` : "Starting…";
  activity.textContent = !state
    ? "The server does not answer"
    : state.progress
      ? running
      : remaking.size
        ? "Waiting…"
        : "";
  if (state?.entries) {
    version = state.version;
    sheet.show(state.entries);
  }
  const count = due().length;
  remakeAll.textContent = count ? `Remake ${count}` : "Remake";
  remakeAll.disabled = !count;
}

function refresh() {
  queue = queue.then(fetchState);
  return queue;
}

function due() {
  return sheet.entries.filter((entry) => entry.due && !remaking.has(entry.name));
}

/** @param {Entry[]} entries */
async function remake(entries) {
  const pictures = entries.map((entry) => entry.name);
  if (!pictures.length) return;
  for (const name of pictures) remaking.add(name);
  refresh();
  const failed = await askJson(`${API}remake`, { pictures }).catch(complain);
  for (const name of pictures) remaking.delete(name);
  for (const cause of Object.values(failed ?? {}).slice(0, 1)) complain(cause);
  refresh();
}

/** @param {unknown} error */
function complain(error) {
  alarm.textContent = messageOf(error);
  alarm.hidePopover();
  alarm.showPopover();
}

/** It is gone once it is closed. @param {string} id @param {string} title */
function dialog(id, title) {
  const node = element("dialog", { id, onclose: () => node.remove() });
  node.append(
    element(
      "header",
      {},
      element("p", {}, title),
      button("Close", () => node.close()),
    ),
  );
  document.body.append(node);
  node.showModal();
  return node;
}

/** @param {Entry} entry */
async function openEditor(entry) {
  const frame = dialog("editing", `${entry.product} on ${entry.background}`);
  const body = frame.appendChild(element("div", {}, "Reading the product and the plate…"));
  const open = () => askJson(`${API}open`, { picture: entry.name });

  /** @param {Editor} editor @param {boolean} everyone */
  const keep = (editor, everyone) =>
    editor.attempt("Saving…", async () => {
      const change = { picture: entry.name, edit: editor.edit, for_every_product: everyone };
      const send = () => askJson(`${API}keep`, { ...change, token: editor.opening.token });
      await send().catch(async (error) => {
        if (!messageOf(error).includes("open it again")) throw error;
        editor.opening.token = (await open()).token;
        await send();
      });
      frame.close();
      await refresh();
      remake(due().filter((each) => (everyone ? each.plate === entry.plate : each.name === entry.name)));
    });

  try {
    /** @type {Editor} */
    const editor = new Editor(await open(), [
      button("Save for this picture", () => keep(editor, false)),
      button("Save for every product on this plate", () => keep(editor, true)),
    ]);
    frame.oncancel = (event) => {
      if (editor.edit !== editor.opening.edit && !confirm("Discard this change?")) event.preventDefault();
    };
    body.replaceChildren(editor.element);
    editor.focus();
  } catch (error) {
    body.textContent = messageOf(error);
  }
}

function openDelivery() {
  const approved = sheet.entries.filter((entry) => judge.verdictOf(entry) === "approve").length;
  const ticks = USUAL_CROPS.map((value) => element("input", { type: "checkbox", value }));
  const others = element("input", { placeholder: "Others, as 3:2 or 1080x1350", ariaLabel: "Other crops" });
  const outcome = element("p", { role: "status" });
  const start = button("Export zip", async () => {
    const crops = [...ticks.filter((tick) => tick.checked), others].map((each) => each.value).join(" ");
    start.disabled = true;
    outcome.textContent = "Exporting…";
    try {
      await queue; // Verdicts may still be on their way.
      const { name, link, problems } = await askJson(`${API}deliver`, { crops });
      const download = element("a", { href: link, download: name }, name);
      outcome.replaceChildren(download, element("small", {}, problems.join("\n")));
      download.click();
    } catch (error) {
      outcome.textContent = messageOf(error);
    }
    start.disabled = false;
  });
  const labels = ticks.map((tick) => element("label", {}, tick, tick.value));
  dialog("delivery", `Deliver ${approved} approved, with a contact sheet`).append(
    element("p", {}, "Also crop to ", ...labels, others),
    start,
    outcome,
  );
}

const activity = element("p", { id: "activity", role: "status" });
const alarm = document.body.appendChild(element("p", { id: "alarm", role: "alert", popover: "auto" }));
const remakeAll = button("Remake", () => remake(due()), "Draw again what is rejected or changed");
const sheet = new Sheet(judge, [activity, remakeAll, button("Deliver…", openDelivery)]);
sheet.show();
window.addEventListener("beforeunload", (event) => unsent.size && event.preventDefault());
(async () => {
  for (;;) {
    if (!document.hidden) await refresh();
    await new Promise((wake) => setTimeout(wake, POLL_MS));
  }
})();
