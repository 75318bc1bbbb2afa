// What a drag or a key does to the arrangement. Each returns the parts that it changes.

import { clamp, footOf, moved, scaled } from "./geometry.js";

const NUDGE = 0.001;
const GROWTH = 1.01;
const WITH_SHIFT = 10;
/** @type {Record<string, Point>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
/** @type {Record<string, number>} */
const SIZE_KEYS = { "+": 1, "=": 1, "-": -1, _: -1 };

/** @typedef {import("./editor.js").Editor} Editor */

/**
 * A drag that starts on a `part` of the board. On the bare plate, it brings the product there.
 * @param {Editor} editor @param {string | undefined} part @param {Point} start
 * @returns {(point: Point, event: PointerEvent) => Edit}
 */
export function dragging(editor, part, start) {
  const { box } = editor.shown;
  const foot = footOf(box);
  /** @param {Point} point */
  const fromFoot = (point) => editor.board.between(foot, point);
  if (part === "corner") {
    const reach = Math.max(1, Math.hypot(...fromFoot(start)));
    return (point) => ({ box: scaled(box, Math.hypot(...fromFoot(point)) / reach, editor.aspect) });
  }
  if (part === "shadow") {
    return (point) => {
      const [across, down] = fromFoot(point);
      const shadow_direction = Math.round((Math.atan2(across, -down) * 180) / Math.PI);
      return { light: { ...editor.edit.light, shadow_direction } };
    };
  }
  const grip = part === "product" ? start : foot;
  return (point, event) => {
    const spans = event.altKey ? null : editor.opening.spans;
    return { box: moved(box, [point[0] - grip[0], point[1] - grip[1]], editor.aspect, spans) };
  };
}

/** @param {Editor} editor @param {KeyboardEvent} event @returns {Edit | null} */
export function nudged(editor, event) {
  const { box } = editor.shown;
  const steps = event.shiftKey ? WITH_SHIFT : 1;
  if (event.key in ARROWS) {
    const [across, down] = ARROWS[event.key];
    return { box: moved(box, [across * steps * NUDGE, down * steps * NUDGE], editor.aspect, null) };
  }
  return event.key in SIZE_KEYS ? { box: scaled(box, GROWTH ** SIZE_KEYS[event.key], editor.aspect) } : null;
}

/** @param {Point} point @returns {Point} */
export function onPlate([x, y]) {
  return [Number(clamp(x, 0, 1).toFixed(4)), Number(clamp(y, 0, 1).toFixed(4))];
}
