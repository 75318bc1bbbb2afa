// The editor inside its node. Every change goes straight into the node's `state`, and so the workflow.

import { button, element } from "./dom.js";
import { Editor } from "./editor.js";
import { askJson } from "./requests.js";

const HEIGHT = 440;
const LEAST_WIDTH = 620;

/** @typedef {Opening & {key: string, plate: string}} NodeOpening */
/** @typedef {{format_version: 1, pictures: Record<string, Edit>, plates: Record<string, unknown>, opened: number}} State */

/**
 * @param {Host} app @param {Host} node
 * @param {(node: Host, name: string, part: HTMLElement, height: number, grows: boolean) => void} attach
 * @returns {(output: Host) => void} To be called with each of the node's results.
 */
export function editorIn(app, node, attach) {
  const widget = node.widgets.find((/** @type {Host} */ each) => each.name === "state");
  widget.hidden = widget.options.hidden = true;
  const part = element("div", { className: "editing" });
  attach(node, "editor", part, HEIGHT, true);
  node.setSize([Math.max(node.size[0], LEAST_WIDTH), node.computeSize()[1]]);

  /** @type {NodeOpening[]} */
  let openings = [];
  let index = 0;
  /** @type {Editor | null} */
  let editor = null;

  /** @returns {State} */
  const stateNow = () => ({
    format_version: 1,
    pictures: {},
    plates: {},
    opened: 0,
    ...JSON.parse(widget.value || "{}"),
  });

  /** @param {(state: State) => void} change */
  function store(change) {
    const state = stateNow();
    change(state);
    widget.value = JSON.stringify(state);
    const tracker = app.extensionManager.workflow.activeWorkflow?.changeTracker;
    (tracker?.captureCanvasState ?? tracker?.checkState)?.call(tracker);
  }

  /** Runs this node and what leads to it, and no renderer. */
  function run() {
    store((state) => state.opened++);
    app.queuePrompt(0, 1, [String(node.id)]);
  }

  function showClosed() {
    editor = null;
    part.replaceChildren(button("Open the editor", run, "Running the workflow opens it too"));
  }

  function show() {
    const opening = openings[index];
    /** @param {number} by */
    const step = (by) => () => {
      index = (index + by + openings.length) % openings.length;
      show();
    };
    const place = `${index + 1} of ${openings.length}`;
    const steps =
      openings.length > 1 ? [button("←", step(-1)), element("span", {}, place), button("→", step(1))] : [];
    /** @type {Editor} */
    const shown = new Editor(
      { ...opening, edit: stateNow().pictures[opening.key] ?? {} },
      [...steps, button("For every product on this plate", () => forEveryProduct(shown))],
      (edit) => store((state) => Object.assign(state.pictures, { [openings[index].key]: edit })),
    );
    editor = shown;
    part.replaceChildren(shown.element);
  }

  /** @param {Editor} shown */
  function forEveryProduct(shown) {
    const { key, plate } = openings[index];
    return shown.attempt("Saving…", async () => {
      const stage = await askJson(shown.address("stage"), shown.edit);
      store((state) => {
        state.pictures[key] = { view: shown.edit.view };
        if (stage) state.plates[plate] = stage;
      });
      editor = null;
      run();
    });
  }

  part.addEventListener("carecom-failed", showClosed);
  showClosed();
  return (output) => {
    if (!output?.carecom_editor?.length) return;
    openings = output.carecom_editor;
    index = Math.min(index, openings.length - 1);
    const { token, key, base } = openings[index];
    const current = /** @type {NodeOpening | undefined} */ (editor?.opening);
    // The same picture again keeps its editor, and so its undo.
    if (current?.key === key && JSON.stringify(current.base) === JSON.stringify(base)) current.token = token;
    else show();
  };
}
