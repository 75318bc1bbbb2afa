// One product on one plate. The graph and the review page both show this.

import { Board } from "./board.js";
import { button, element, press } from "./dom.js";
import { footOf, standing } from "./geometry.js";
import { dragging, nudged, onPlate } from "./gestures.js";
import { ask, askJson, messageOf, route } from "./requests.js";

const LEAST_LASSO = 4;
const TOOLS = {
  move: [
    "Move",
    "Drag the product; with Alt it keeps its size. Corners resize, and the yellow dot turns the shadow.",
  ],
  keep_out: [
    "Keep out",
    "Draw around an area that products and shadows must stay out of. Click one to remove it.",
  ],
  in_front: ["In front", "Click a thing that should hide the product. Click it again to undo that."],
};

document.head.append(element("link", { rel: "stylesheet", href: route("static/editor.css") }));

export class Editor {
  /** @type {Edit[]} */ #past = [];
  /** @type {Edit[]} */ #future = [];
  /** @type {Polygon} */ #lasso = [];
  /** @type {keyof TOOLS} */ #tool = "move";
  #isRendering = false;
  #result = "";

  /**
   * @param {Opening} opening
   * @param {HTMLElement[]} actions The buttons that keep the edit.
   * @param {(edit: Edit) => void} onChange
   */
  constructor(opening, actions, onChange = () => {}) {
    this.opening = opening;
    this.edit = opening.edit;
    this.onChange = onChange;
    this.board = new Board(opening.size, this.address("plate"));
    this.board.svg.addEventListener("pointerdown", (event) => this.#pointerDown(event));
    this.status = element("p", { className: "status", role: "status" });
    // Keys go to a text field, because ComfyUI leaves those alone, undo included.
    this.keys = element("input", { className: "keys", ariaLabel: "Arrows nudge, and plus and minus resize" });
    this.keys.onkeydown = (event) => this.#keyDown(event);

    this.tools = Object.entries(TOOLS).map(([tool, [label]]) =>
      button(label, () => this.#use(/** @type {keyof TOOLS} */ (tool))),
    );
    this.views = opening.views.map(({ name }, view) => {
      const picture = element("img", { src: this.address(`view/${view}`), alt: name, draggable: false });
      return element("button", { type: "button", title: name, onclick: () => this.#showView(view) }, picture);
    });
    this.softness = element("input", { type: "range", min: "0", max: "1", step: "0.05" });
    this.softness.onchange = () =>
      this.#commit({ light: { ...this.edit.light, shadow_softness: this.softness.valueAsNumber } });
    this.undo = button("Undo", () => this.#travel(this.#past, this.#future), "Ctrl+Z");
    const reset = button(
      "Reset",
      () => this.#become({}),
      "Back to the automatic place and the plate's stage",
    );
    const softness = element("label", {}, "Soft shadow", this.softness);

    this.element = element(
      "div",
      { className: "carecom-editor", onclick: () => this.focus() },
      element("div", { className: "bar" }, ...this.tools, softness, this.undo, reset, this.keys),
      element("div", { className: "board" }, this.board.svg),
      element("div", { className: "bar views", hidden: this.views.length < 2 }, ...this.views),
      element("div", { className: "bar" }, this.status, ...actions),
    );
    this.#use("move");
    if (opening.notes.length) this.say(opening.notes.join(". "));
    this.#render();
  }

  /** @returns {Arrangement} */
  get shown() {
    const { base } = this.opening;
    return { ...base, ...this.edit, light: { ...base.light, ...this.edit.light } };
  }

  get aspect() {
    return this.#aspectOf(this.shown.view);
  }

  /** @param {string} path */
  address(path) {
    return route(`edit/${this.opening.token}/${path}`);
  }

  focus() {
    this.keys.focus({ preventScroll: true });
  }

  /** @param {string} text */
  say(text, isError = false) {
    this.status.textContent = text;
    this.status.classList.toggle("error", isError);
  }

  /** Says what is going on, and then any failure. The edit is kept. @param {string} text @param {() => Promise<unknown>} work */
  async attempt(text, work) {
    this.say(text);
    this.element.inert = true;
    try {
      await work();
      this.say(TOOLS[this.#tool][1]);
    } catch (error) {
      this.say(messageOf(error), true);
    }
    this.element.inert = false;
    this.focus();
  }

  /** @param {number} view */
  #aspectOf(view) {
    const { views, size } = this.opening;
    return (views[view].aspect * size[1]) / size[0];
  }

  /** @param {keyof TOOLS} tool */
  #use(tool) {
    this.#tool = tool;
    this.board.svg.dataset.tool = tool;
    this.say(TOOLS[tool][1]);
    this.#draw();
  }

  /** @param {number} view */
  #showView(view) {
    const { box } = this.shown;
    this.#commit({ view, box: standing(footOf(box), box[3] - box[1], this.#aspectOf(view)) });
  }

  /** @param {PointerEvent} event */
  #pointerDown(event) {
    if (event.button) return;
    event.preventDefault();
    event.stopPropagation();
    this.focus();
    const { part, index } = /** @type {SVGElement} */ (event.target).dataset;
    const [start, tool] = [this.board.pointOf(event), this.#tool];
    if (tool !== "move" && part === tool) {
      this.#commit({ [tool]: this.shown[tool].filter((_, n) => n !== Number(index)) });
    } else if (tool === "in_front") {
      this.attempt("Finding its outline…", async () => {
        const polygons = await askJson(this.address("thing"), { at: onPlate(start) });
        this.#commit({ in_front: [...this.shown.in_front, ...polygons] });
      });
    } else if (tool === "keep_out") {
      this.#drawLasso(event);
    } else {
      this.#drag(event, dragging(this, part, start));
    }
  }

  /** @param {PointerEvent} event @param {ReturnType<typeof dragging>} changeAt */
  #drag(event, changeAt) {
    const before = this.edit;
    this.#follow(
      event,
      (point, move) => {
        this.edit = { ...before, ...changeAt(point, move) };
        this.board.showResult(null);
      },
      () => {
        const after = this.edit;
        this.edit = before;
        if (after !== before) this.#become(after);
      },
    );
  }

  /** @param {PointerEvent} event */
  #drawLasso(event) {
    this.#lasso = [onPlate(this.board.pointOf(event))];
    this.#follow(
      event,
      (point) => this.#lasso.push(onPlate(point)),
      () => {
        const area = this.#lasso.splice(0);
        if (area.length >= LEAST_LASSO) this.#commit({ keep_out: [...this.shown.keep_out, area] });
      },
    );
  }

  /** @param {PointerEvent} event @param {(point: Point, move: PointerEvent) => void} onMove @param {() => void} onEnd */
  #follow(event, onMove, onEnd) {
    const { svg } = this.board;
    svg.setPointerCapture(event.pointerId);
    svg.onpointermove = (move) => {
      onMove(this.board.pointOf(move), move);
      this.#draw();
    };
    svg.onpointerup = svg.onpointercancel = () => {
      svg.onpointermove = svg.onpointerup = svg.onpointercancel = null;
      onEnd();
      this.#draw();
    };
  }

  /** @param {KeyboardEvent} event */
  #keyDown(event) {
    const key = event.key.toLowerCase();
    const isCommand = event.ctrlKey || event.metaKey;
    const change = isCommand ? null : nudged(this, event);
    if (change) this.#commit(change);
    else if (isCommand && key === "z" && !event.shiftKey) this.#travel(this.#past, this.#future);
    else if (isCommand && (key === "z" || key === "y")) this.#travel(this.#future, this.#past);
    else return;
    event.preventDefault();
    event.stopPropagation();
  }

  /** @param {Edit} change */
  #commit(change) {
    this.#become({ ...this.edit, ...change });
  }

  /** @param {Edit} edit */
  #become(edit) {
    this.#future = [];
    this.#travel([edit], this.#past);
  }

  /** @param {Edit[]} from @param {Edit[]} to */
  #travel(from, to) {
    const edit = from.pop();
    if (!edit) return;
    to.push(this.edit);
    this.edit = edit;
    this.onChange(edit);
    this.#draw();
    this.#render();
  }

  #draw() {
    const { shown } = this;
    this.board.draw(shown, this.address(`view/${shown.view}`), this.#lasso);
    for (const [n, tool] of Object.keys(TOOLS).entries()) press(this.tools[n], tool === this.#tool);
    for (const [n, view] of this.views.entries()) press(view, n === shown.view);
    this.softness.valueAsNumber = shown.light.shadow_softness;
    this.undo.disabled = !this.#past.length;
  }

  /** One request at a time, and again if the edit has moved on meanwhile. */
  async #render() {
    this.board.showResult(null);
    if (this.#isRendering) return;
    this.#isRendering = true;
    try {
      let edit;
      while (edit !== this.edit) {
        edit = this.edit;
        const picture = await (await ask(this.address("preview"), edit)).blob();
        URL.revokeObjectURL(this.#result);
        this.#result = URL.createObjectURL(picture);
      }
      this.board.showResult(this.#result);
    } catch (error) {
      this.say(messageOf(error), true);
      this.element.dispatchEvent(new Event("carecom-failed", { bubbles: true }));
    }
    this.#isRendering = false;
  }
}
