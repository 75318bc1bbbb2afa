// What our nodes gain in ComfyUI's page: notes that last, uploads, the editor and the review link.

import { button, element } from "./dom.js";
import { editorIn } from "./editor_node.js";
import { picker } from "./picker.js";
import { route } from "./requests.js";

const NOTE_HEIGHT = 46;
/** For each loader, its widgets that name files, and what each takes. @type {Record<string, Record<string, Wanted>>} */
const PICKED = {
  CareComLoadPictures: { path: "pictures" },
  CareComLoadProducts: { path: "pictures" },
  CareComCatalogue: { products: "folder", backgrounds: "folder", table: "table" },
};

/** @param {Host} app @param {Host} api */
export function extension(app, api) {
  /** @type {WeakMap<Host, (output: Host) => void>} */
  const listeners = new WeakMap();
  return {
    name: "CareCom",

    /** @param {Host} node */
    nodeCreated(node) {
      if (!node.comfyClass?.startsWith("CareCom")) return;
      for (const [name, wanted] of Object.entries(PICKED[node.comfyClass] ?? {})) {
        const { part, height } = picker(api, node, name, wanted);
        attach(node, `choose ${name}`, part, height);
      }
      if (node.comfyClass === "CareComCatalogue") attach(node, "review", catalogueButtons(node), 44);
      if (node.comfyClass === "CareComEditSource")
        attach(node, "more", element("div", { className: "row" }, moreSettings(node)), 44);
      const listener = node.comfyClass === "CareComEditor" ? editorIn(app, node, attach) : noteOn(node);
      listeners.set(node, listener);
      const { onExecuted } = node;
      /** @param {Host} output */
      node.onExecuted = (output) => {
        onExecuted?.call(node, output);
        listener(output);
      };
    },

    /** The host restores a tab's results without running anything. @param {Record<string, Host>} outputs */
    onNodeOutputsUpdated(outputs) {
      for (const [id, output] of Object.entries(outputs)) listeners.get(app.graph.getNodeById(id))?.(output);
    },
  };
}

/**
 * A part of a node that is neither saved nor sent.
 * @param {Host} node @param {string} name @param {HTMLElement} part @param {number} height
 */
function attach(node, name, part, height, grows = false) {
  part.classList.add("carecom-part");
  part.style.minHeight = `${height - 12}px`;
  const limits = { getMinHeight: () => height, getMaxHeight: grows ? undefined : () => height };
  const widget = node.addDOMWidget(name, "carecom", part, {
    serialize: false,
    hideOnZoom: false,
    margin: 6,
    ...limits,
  });
  widget.serialize = false;
  return widget;
}

/** @param {Host} node */
function noteOn(node) {
  const note = element("p", { className: "note" });
  /** @type {Host} */
  let widget;
  /** @param {Host} output */
  return (output) => {
    note.textContent = note.title = output?.carecom_note?.join("\n") ?? "";
    if (note.textContent && !widget) widget = attach(node, "note", note, NOTE_HEIGHT);
  };
}

/** Hides the advanced widgets, which the classic rendering would show always. @param {Host} node */
function moreSettings(node) {
  /** @type {Host[]} */
  const fine = node.widgets.filter((/** @type {Host} */ widget) => widget.options.advanced);
  const showFine = (isShown = fine[0].hidden) => {
    node.showAdvanced = isShown;
    for (const widget of fine) widget.hidden = !isShown;
    node.setSize([node.size[0], node.computeSize()[1]]);
  };
  showFine(false);
  return button("More settings", () => showFine());
}

/** @param {Host} node */
function catalogueButtons(node) {
  const open = () => {
    const out = node.widgets.find((/** @type {Host} */ widget) => widget.name === "out").value;
    const token = btoa(String.fromCharCode(...new TextEncoder().encode(out)));
    window.open(route(`review/${token.replaceAll("+", "-").replaceAll("/", "_")}/`));
  };
  const more = moreSettings(node);
  return element("div", { className: "row" }, button("Review and deliver", open, "Also while it runs"), more);
}

document.head.append(element("link", { rel: "stylesheet", href: route("static/graph.css") }));
