// The editor's picture: the plate, the cut-out or the real result, and the handles over them.

import { clamp, footOf } from "./geometry.js";

const SVG = "http://www.w3.org/2000/svg";
const HANDLE = 0.009;
const SHADOW_ARM = 0.11;

/** @param {string} tag @param {Record<string, string | number>} attributes */
function shape(tag, attributes = {}) {
  return set(document.createElementNS(SVG, tag), attributes);
}

/** @param {SVGElement} node @param {Record<string, string | number>} attributes */
function set(node, attributes) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, String(value));
  return node;
}

export class Board {
  /** @param {Point} size @param {string} plate */
  constructor(size, plate) {
    const [width, height] = size;
    this.size = size;
    this.unit = Math.max(width, height);
    this.cutout = shape("image", { preserveAspectRatio: "none" });
    this.result = shape("image", { width, height, class: "result" });
    this.marks = shape("g");
    this.svg = shape("svg", { viewBox: `0 0 ${width} ${height}` });
    this.svg.append(shape("image", { width, height, href: plate }), this.cutout, this.result, this.marks);
  }

  /** Where an event is on the plate, at any zoom of the page. @param {MouseEvent} event @returns {Point} */
  pointOf(event) {
    const { left, top, width, height } = this.svg.getBoundingClientRect();
    const scale = Math.min(width / this.size[0], height / this.size[1]);
    const across = (event.clientX - left - width / 2) / (scale * this.size[0]);
    const down = (event.clientY - top - height / 2) / (scale * this.size[1]);
    return [across + 0.5, down + 0.5];
  }

  /** The pixels from `from` to `to`. @param {Point} from @param {Point} to @returns {Point} */
  between(from, to) {
    return [(to[0] - from[0]) * this.size[0], (to[1] - from[1]) * this.size[1]];
  }

  /** The real picture, or null while it is out of date. @param {string | null} address */
  showResult(address) {
    if (address) set(this.result, { href: address });
    this.svg.classList.toggle("rendered", Boolean(address));
  }

  /** @param {Arrangement} shown @param {string} cutout @param {Polygon} lasso */
  draw(shown, cutout, lasso) {
    const [x1, y1, x2, y2] = shown.box.map((share, n) => share * this.size[n % 2]);
    const bounds = { x: x1, y: y1, width: x2 - x1, height: y2 - y1 };
    if (this.cutout.getAttribute("href") !== cutout) set(this.cutout, { href: cutout });
    set(this.cutout, bounds);
    const r = HANDLE * this.unit;
    const corners = [x1 - r / 2, x2 + r / 2].flatMap((cx) =>
      [y1 - r / 2, y2 + r / 2].map((cy) => shape("circle", { cx, cy, r, "data-part": "corner" })),
    );
    this.marks.replaceChildren(
      ...this.#areas(shown.keep_out, "keep_out"),
      ...this.#areas(shown.in_front, "in_front"),
      ...this.#areas([lasso], "lasso"),
      shape("rect", { ...bounds, "data-part": "product" }),
      ...corners,
      ...this.#shadowHandle(shown),
    );
  }

  /** @param {Polygon[]} polygons @param {string} part */
  #areas(polygons, part) {
    return polygons.map((polygon, index) => {
      const points = polygon.map(([x, y]) => `${x * this.size[0]},${y * this.size[1]}`).join(" ");
      return shape("polygon", { points, "data-part": part, "data-index": index });
    });
  }

  /** It points where the shadow falls, clear of the product and on the plate. @param {Arrangement} shown */
  #shadowHandle(shown) {
    const [x1, y1] = footOf(shown.box).map((share, n) => share * this.size[n]);
    const angle = (shown.light.shadow_direction * Math.PI) / 180;
    const r = 1.4 * HANDLE * this.unit;
    const [width, height] = this.between([shown.box[0], shown.box[1]], [shown.box[2], shown.box[3]]);
    const upwards = Math.cos(angle) > 0 ? height / Math.cos(angle) : 0;
    const toTheEdge = Math.max(width / 2, Math.min(upwards, width / 2 / Math.abs(Math.sin(angle))));
    const arm = SHADOW_ARM * this.unit + toTheEdge;
    const x2 = clamp(x1 + arm * Math.sin(angle), r, this.size[0] - r);
    const y2 = clamp(y1 - arm * Math.cos(angle), r, this.size[1] - r);
    const handle = shape("circle", { cx: x2, cy: y2, r, "data-part": "shadow" });
    handle.append(Object.assign(shape("title"), { textContent: "Drag to where the shadow falls" }));
    return [shape("line", { x1, y1, x2, y2 }), handle];
  }
}
