// Names only ever reach a page as text nodes and properties, so they stay text.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 */
export function element(tag, properties = {}, ...children) {
  const node = document.createElement(tag);
  Object.assign(node, properties);
  node.append(...children);
  return node;
}

/** @param {string} label @param {() => unknown} onclick */
export function button(label, onclick, title = "") {
  return element("button", { type: "button", onclick, title }, label);
}

/** @param {Element} node @param {boolean} isPressed */
export function press(node, isPressed) {
  node.setAttribute("aria-pressed", String(isPressed));
}

/**
 * @param {string} label
 * @param {[string, string][]} options Each value with its text.
 * @param {() => void} onchange
 */
export function choice(label, options, onchange) {
  const select = element("select", { ariaLabel: label, onchange });
  offer(select, options);
  return select;
}

/** Keeps the value, if it is still offered. @param {HTMLSelectElement} select @param {[string, string][]} options */
export function offer(select, options) {
  const offered = [...select.options].map((option) => [option.value, option.text]);
  if (JSON.stringify(offered) === JSON.stringify(options)) return;
  const { value } = select;
  select.replaceChildren(...options.map(([each, text]) => new Option(text, each, false, each === value)));
}
