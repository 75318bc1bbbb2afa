// A job's pictures under fixed headings, with search and filters.

import { button, choice, element, offer, press } from "./dom.js";
import { Viewer, verdictButtons, versioned } from "./viewer.js";

const natural = new Intl.Collator(undefined, { numeric: true }).compare;

/** @param {string} all @param {string[]} values @returns {[string, string][]} */
function optionsOf(all, values) {
  const distinct = [...new Set(values)].sort(natural);
  return [["", all], ...distinct.map((value) => /** @type {[string, string]} */ ([value, value]))];
}

/** Moves only what is out of place, so that focus and scrolling stay. @param {Element} parent @param {Element[]} children */
function arrange(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  for (const [n, child] of children.entries()) {
    if (parent.children[n] !== child) parent.insertBefore(child, parent.children[n] ?? null);
  }
}

export class Sheet {
  /** @type {Map<string, {state: string, node: HTMLElement}>} */ #cards = new Map();
  /** @type {Map<string, HTMLElement>} */ #sections = new Map();
  /** @type {string[]} */ #order = [];
  #showsCutouts = false;
  /** @type {Entry[]} */ entries = JSON.parse(document.getElementById("entries")?.textContent ?? "[]");

  /** @param {Judge} judge @param {HTMLElement[]} actions */
  constructor(judge, actions) {
    const show = () => this.show();
    this.judge = judge;
    this.viewer = new Viewer((name) => this.entries.find((entry) => entry.name === name), judge);
    this.search = element("input", {
      type: "search",
      placeholder: "Search",
      ariaLabel: "Search",
      oninput: show,
    });
    this.product = choice("Product", [], show);
    this.plate = choice("Plate", [], show);
    this.flag = choice("Flag", [], show);
    this.verdict = choice("Verdict", optionsOf("Any verdict", ["approved", "rejected", "undecided"]), show);
    this.grouping = choice(
      "Grouping",
      [
        ["product", "By product"],
        ["plate", "By plate"],
      ],
      show,
    );
    this.cutouts = button("Cut-outs", () => {
      this.#showsCutouts = !this.#showsCutouts;
      show();
    });
    this.approveRest = button(
      "",
      () => judge.decide(this.#sound(), "approve"),
      "Those that are shown, undecided and not flagged",
    );
    this.summary = element("p", { id: "summary" });
    this.main = element("main");
    const filters = [
      this.search,
      this.product,
      this.plate,
      this.flag,
      this.verdict,
      this.grouping,
      this.cutouts,
    ];
    const header = element("header", { id: "bar" }, ...filters, this.summary, this.approveRest, ...actions);
    document.body.append(header, this.main, this.viewer.dialog);
    new ResizeObserver(() => this.main.style.setProperty("--bar", `${header.offsetHeight}px`)).observe(
      header,
    );
  }

  show(entries = this.entries) {
    this.entries = entries;
    offer(
      this.product,
      optionsOf(
        "All products",
        entries.map((entry) => entry.product),
      ),
    );
    offer(
      this.plate,
      optionsOf(
        "All plates",
        entries.map((entry) => entry.plate),
      ),
    );
    offer(
      this.flag,
      optionsOf("Any flag", ["flagged", "not flagged", ...entries.flatMap((entry) => entry.kinds)]),
    );
    press(this.cutouts, this.#showsCutouts);

    const shown = entries.filter((entry) => this.#matches(entry));
    const by = this.plate.value || this.grouping.value === "plate" ? "plate" : "product";
    const groups = [...Map.groupBy(shown, (entry) => entry[by])].sort(([a], [b]) => natural(a, b));
    this.#order = groups.flatMap(([, group]) =>
      group.filter((entry) => entry.picture).map((entry) => entry.name),
    );
    const sections = this.#showsCutouts
      ? [
          this.#section(
            "Cut-outs",
            [...Map.groupBy(shown, (entry) => entry.product).values()].map(cutoutCard),
          ),
        ]
      : groups.map(([name, group]) =>
          this.#section(
            name,
            group.map((entry) => this.#card(entry, by)),
          ),
        );
    arrange(this.main, sections);

    /** @param {Verdict} verdict */
    const count = (verdict) => entries.filter((entry) => this.judge.verdictOf(entry) === verdict).length;
    const total = shown.length < entries.length ? `${shown.length} of ${entries.length}` : entries.length;
    const flagged = entries.filter((entry) => entry.doubts.length).length;
    this.summary.textContent = `${total} pictures, ${flagged} flagged, ${count("approve")} approved, ${count("reject")} rejected`;
    const sound = this.#sound().length;
    Object.assign(this.approveRest, {
      textContent: `Approve these ${sound}`,
      hidden: sound < 2 || this.#showsCutouts,
    });
    this.viewer.refresh();
  }

  /** The shown pictures that have no verdict, no flag and no change waiting. */
  #sound() {
    return this.entries.filter(
      (entry) => this.#matches(entry) && !(this.judge.verdictOf(entry) || entry.doubts.length || entry.due),
    );
  }

  /** @param {Entry} entry */
  #matches(entry) {
    const text = [entry.name, ...entry.doubts, ...entry.labels].join(" ").toLowerCase();
    const verdict = { approve: "approved", reject: "rejected", none: "undecided" }[
      this.judge.verdictOf(entry) ?? "none"
    ];
    return (
      this.search.value
        .toLowerCase()
        .split(/\s+/)
        .every((word) => text.includes(word)) &&
      ["", entry.product].includes(this.product.value) &&
      ["", entry.plate].includes(this.plate.value) &&
      ["", entry.doubts.length ? "flagged" : "not flagged", ...entry.kinds].includes(this.flag.value) &&
      ["", verdict].includes(this.verdict.value)
    );
  }

  /** @param {string} name @param {HTMLElement[]} cards */
  #section(name, cards) {
    const section =
      this.#sections.get(name) ??
      element("section", {}, element("h2", {}, name), element("div", { className: "cards" }));
    this.#sections.set(name, section);
    arrange(section.children[1], cards);
    return section;
  }

  /** @param {Entry} entry @param {"product" | "plate"} by */
  #card(entry, by) {
    const verdict = this.judge.verdictOf(entry);
    const state = JSON.stringify([entry, verdict, by]);
    const kept = this.#cards.get(entry.name);
    if (kept?.state === state) return kept.node;
    const alt = `${entry.product} on ${entry.background}`;
    const onclick = () => this.viewer.open(this.#order, entry.name);
    const remarks = [...entry.labels, ...entry.doubts].join("; ");
    const node = element(
      "figure",
      { className: entry.failed ? "failed" : (verdict ?? (entry.doubts.length ? "doubtful" : "")) },
      entry.picture
        ? element("img", { loading: "lazy", src: versioned(entry.thumbnail, entry), alt, onclick })
        : "Not made",
      element("div", { className: "verdicts" }, ...verdictButtons(entry, this.judge)),
      element(
        "figcaption",
        { title: remarks },
        by === "plate" ? entry.product + entry.background.slice(entry.plate.length) : entry.background,
        element("small", {}, remarks),
      ),
    );
    this.#cards.set(entry.name, { state, node });
    return node;
  }
}

/** @param {Entry[]} entries All of one product. */
function cutoutCard([entry]) {
  const doubts = entry.doubts.filter((doubt) => doubt.includes("cut-out"));
  return element(
    "figure",
    { className: doubts.length ? "cutout doubtful" : "cutout" },
    element(
      "a",
      { href: entry.reference, target: "_blank" },
      element("img", { loading: "lazy", src: entry.reference, alt: "" }),
    ),
    element("figcaption", {}, entry.product, element("small", {}, doubts.join("; "))),
  );
}
