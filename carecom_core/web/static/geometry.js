// Boxes and points are in fractions of the plate.

const LEAST_HEIGHT = 0.01;

/** @param {number} value @param {number} low @param {number} high */
export function clamp(value, low, high) {
  return Math.min(Math.max(value, low), high);
}

/** The middle of the bottom edge. @param {Corners} box @returns {Point} */
export function footOf([x1, , x2, y2]) {
  return [(x1 + x2) / 2, y2];
}

/**
 * A box that stands as near to `foot` as it can, and is no larger than the plate.
 * @param {Point} foot
 * @param {number} height
 * @param {number} aspect The product's width over its height, both in fractions.
 * @returns {Corners}
 */
export function standing(foot, height, aspect) {
  const tall = Math.min(Math.max(height, LEAST_HEIGHT), 1, 1 / aspect);
  const half = (tall * aspect) / 2;
  const x = clamp(foot[0], half, 1 - half);
  const y = clamp(foot[1], tall, 1);
  return [Math.max(0, x - half), Math.max(0, y - tall), Math.min(1, x + half), y];
}

/** Bilinear. @param {number[][] | null} spans @param {Point} point */
export function spanAt(spans, point) {
  if (!spans) return 1;
  const [x, y] = point.map((share) => clamp(share * spans.length - 0.5, 0, spans.length - 1.001));
  const [column, row] = [Math.floor(x), Math.floor(y)];
  /** @param {number[]} line */
  const along = (line) => line[column] + (line[column + 1] - line[column]) * (x - column);
  return along(spans[row]) + (along(spans[row + 1]) - along(spans[row])) * (y - row);
}

/**
 * Moved, and larger or smaller as the scene's perspective has it there.
 * @param {Corners} box @param {Point} by @param {number} aspect @param {number[][] | null} spans
 */
export function moved(box, by, aspect, spans) {
  const from = footOf(box);
  /** @type {Point} */
  const to = [from[0] + by[0], from[1] + by[1]];
  return standing(to, ((box[3] - box[1]) * spanAt(spans, from)) / spanAt(spans, to), aspect);
}

/**
 * Scaled about its foot, so that it stays on its surface.
 * @param {Corners} box @param {number} factor @param {number} aspect
 */
export function scaled(box, factor, aspect) {
  return standing(footOf(box), Math.min((box[3] - box[1]) * factor, box[3]), aspect);
}
