// One picture at full size beside its product, with keys for the next and for verdicts.

import { button, element, press } from "./dom.js";

/** A picture's address changes with its drawing, so that a remake shows. @param {string} link @param {Entry} entry */
export function versioned(link, entry) {
  return `${link}?${entry.drawing}`;
}

/** @param {Entry} entry @param {Judge} judge @param {() => void} after */
export function verdictButtons(entry, judge, after = () => {}) {
  /** @param {string} label @param {Verdict} verdict */
  const toggle = (label, verdict) => {
    const isGiven = judge.verdictOf(entry) === verdict;
    const decide = () => {
      judge.decide([entry], isGiven ? null : verdict);
      if (!isGiven) after();
    };
    const node = Object.assign(button(label, decide, `Key: ${label[0]}`), { className: verdict });
    press(node, isGiven);
    return node;
  };
  const edit = judge.edit && entry.picture ? [button("Edit", () => judge.edit?.(entry), "Key: E")] : [];
  return [...(entry.picture ? [toggle("Approve", "approve")] : []), toggle("Reject", "reject"), ...edit];
}

export class Viewer {
  /** The pictures that were on the sheet when it opened, so that a verdict does not reorder them. @type {string[]} */
  #names = [];
  #index = 0;

  /** @param {(name: string) => Entry | undefined} find @param {Judge} judge */
  constructor(find, judge) {
    this.find = find;
    this.judge = judge;
    this.title = element("p");
    this.verdicts = element("span");
    this.full = element("img", { id: "full", alt: "The picture" });
    this.original = element("a", { target: "_blank", title: "Open the file itself" }, this.full);
    this.reference = element("img", { id: "reference", alt: "The product's own view" });
    const steps = [button("←", () => this.#step(-1), "Previous"), button("→", () => this.#step(1), "Next")];
    const bar = element(
      "header",
      {},
      this.title,
      this.verdicts,
      ...steps,
      button("Close", () => this.dialog.close()),
    );
    /** @type {HTMLDialogElement} */
    this.dialog = element("dialog", { id: "viewer", tabIndex: -1 }, bar, this.original, this.reference);
    this.dialog.onkeydown = (event) => this.#keyDown(event);
  }

  /** @param {string[]} names @param {string} name */
  open(names, name) {
    this.#names = names;
    this.#index = names.indexOf(name);
    this.dialog.showModal();
    this.dialog.focus();
    this.refresh();
  }

  refresh() {
    const entry = this.dialog.open && this.find(this.#names[this.#index]);
    if (!entry) return;
    const place = `${this.#index + 1} of ${this.#names.length}: ${entry.product} on ${entry.background}`;
    this.title.replaceChildren(place, element("small", {}, [...entry.doubts, ...entry.labels].join("; ")));
    const hadFocus = this.verdicts.contains(document.activeElement);
    this.verdicts.replaceChildren(...verdictButtons(entry, this.judge, () => this.#step(1)));
    if (hadFocus) this.dialog.focus();
    const address = versioned(entry.picture ?? "", entry);
    if (this.original.getAttribute("href") === address) return;
    // A browser cannot show a TIFF that is opened as a file.
    this.full.onerror = () => Object.assign(this.full, { onerror: null, src: entry.preview });
    this.full.src = this.original.href = address;
    this.reference.src = entry.reference;
  }

  /** @param {number} by */
  #step(by) {
    this.#index = Math.min(Math.max(this.#index + by, 0), this.#names.length - 1);
    this.refresh();
  }

  /** @param {KeyboardEvent} event */
  #keyDown(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const buttons = [...this.verdicts.querySelectorAll("button")];
    if (step) this.#step(step);
    else buttons.find((each) => each.textContent?.[0] === event.key.toUpperCase())?.click();
  }
}
