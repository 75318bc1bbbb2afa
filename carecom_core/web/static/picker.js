// Uploading, listing and previewing for a widget that names a file or a folder.

import { button, choice, element, offer } from "./dom.js";
import { askJson, messageOf, route } from "./requests.js";

const AT_ONCE = 4;
const HEIGHTS = { pictures: 170, folder: 112, table: 40 };

/** @param {Host} api @param {Host} node @param {string} name @param {Wanted} wanted */
export function picker(api, node, name, wanted) {
  const widget = node.widgets.find((/** @type {Host} */ each) => each.name === name);
  const strip = element("div", { className: "strip", hidden: wanted === "table" });
  const title = name === "path" ? "Choose…" : `Choose ${name}…`;
  const list = choice(title, [["", title]], () => take(list.value));

  /** @param {string} path */
  function take(path) {
    widget.value = path;
    widget.callback?.(path);
    list.value = "";
    node.graph?.setDirtyCanvas(true);
  }

  async function relist() {
    const { folders, pictures, tables } = await askJson(route("inputs"));
    /** @type {string[]} */
    const names = { pictures: [...folders, ...pictures].sort(), folder: folders, table: tables }[wanted];
    offer(list, [["", title], ...names.map((each) => /** @type {[string, string]} */ ([each, each]))]);
  }

  async function preview() {
    const path = widget.value;
    if (wanted === "table") return;
    const parts = await thumbnails(path).catch((error) => [path ? messageOf(error) : "Drop pictures here"]);
    if (path === widget.value) strip.replaceChildren(...parts);
  }

  /** @param {File[]} files */
  async function receive(files) {
    if (!files.length) return;
    try {
      take(
        await upload(api, files, wanted, name, (done) =>
          strip.replaceChildren(`Uploading: ${done} of ${files.length}`),
        ),
      );
    } catch (error) {
      Object.assign(strip, { hidden: false }).replaceChildren(messageOf(error));
    }
  }

  /** @param {string} label @param {Partial<HTMLInputElement>} kind */
  const uploader = (label, kind) =>
    button(label, () => {
      const input = element("input", {
        type: "file",
        ...kind,
        onchange: () => receive([...(input.files ?? [])]),
      });
      input.click();
    });

  const buttons =
    wanted === "table"
      ? [uploader("Upload", { accept: ".csv,.tsv,.txt" })]
      : [uploader("Upload files", { multiple: true }), uploader("Folder", { webkitdirectory: true })];
  const part = element(
    "div",
    { ariaLabel: name, role: "group" },
    element("div", { className: "row" }, list, ...buttons),
    strip,
  );
  part.onpointerenter = part.onfocus = list.onfocus = () => relist().catch(() => {});
  part.ondragover = (event) => event.preventDefault();
  part.ondrop = (event) => {
    event.preventDefault();
    event.stopPropagation();
    receive([...(event.dataTransfer?.files ?? [])]);
  };
  for (const [owner, hook] of [
    [widget, "callback"],
    [node, "onConfigure"],
    [node, "onAdded"],
  ]) {
    const earlier = owner[hook];
    /** @param {unknown[]} given */
    owner[hook] = (...given) => {
      earlier?.apply(owner, given);
      setTimeout(preview);
    };
  }
  return { part, height: HEIGHTS[wanted] };
}

/** @param {string} path */
async function thumbnails(path) {
  /** @param {string} what @param {string} name */
  const address = (what, name) => route(`${what}?${new URLSearchParams({ path: name })}`);
  /** @type {{count: number, shown: string[]}} */
  const { count, shown } = await askJson(address("contents", path));
  const images = shown.map((name) =>
    element("img", { src: address("thumbnail", name), title: name, alt: name }),
  );
  return count > shown.length ? [...images, `${count} in all`] : images;
}

/**
 * Through the host's own route. Several files get a new folder, so that they never mix with others.
 * @param {Host} api @param {File[]} files @param {Wanted} wanted @param {string} name @param {(done: number) => void} progress
 * @returns {Promise<string>} What the widget should say.
 */
async function upload(api, files, wanted, name, progress) {
  const [first] = files;
  if (wanted !== "folder" && files.length === 1 && !first.webkitRelativePath) return send(api, first, "");
  const stem =
    first.webkitRelativePath.split("/")[0] || (name === "path" ? first.name.replace(/\.[^.]*$/, "") : name);
  const taken = (await askJson(route("inputs"))).folders.map((/** @type {string} */ each) =>
    each.toLowerCase(),
  );
  let folder = stem;
  for (let n = 2; taken.includes(folder.toLowerCase()); n++) folder = `${stem} ${n}`;

  const waiting = [...files];
  const worker = async () => {
    for (let file = waiting.pop(); file; file = waiting.pop()) {
      await send(api, file, [folder, ...file.webkitRelativePath.split("/").slice(1, -1)].join("/"));
      progress(files.length - waiting.length);
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, worker));
  return folder;
}

/** @param {Host} api @param {File} file @param {string} subfolder */
async function send(api, file, subfolder) {
  const body = new FormData();
  body.append("image", file, file.name);
  body.append("subfolder", subfolder);
  const reply = await api.fetchApi("/upload/image", { method: "POST", body });
  if (!reply.ok) throw new Error(`${file.name}: could not be uploaded (${reply.statusText})`);
  return (await reply.json()).name;
}
