// Creates and patches DOM nodes; no other module does. Strings always become text nodes and are
// never parsed as HTML.

/** @typedef {Node | string | number | false | null | undefined} Leaf */
/** @typedef {Leaf | Leaf[] | (Leaf | Leaf[])[]} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>} Props */

const HANDLERS = ["onclick", "onsubmit", "oninput", "onchange", "onkeydown", "onclose", "ontoggle", "ondragstart", "ondragover", "ondrop"];
// Characters that would hide or reorder text if they were drawn as they are.
// eslint-disable-next-line no-control-regex
export const INVISIBLE = /([\u0000-\u0008\u000b-\u001f\u007f-\u009f\u200b\u200e\u200f\u2028-\u202e\u2060\u2066-\u2069\ufeff])/g;

/** @param {string} character */
export const nameOfInvisible = (character) => (character === "\r" ? "CR" : `U+${character.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}`);

/**
 * @template {Element} E
 * @param {E} element
 * @param {string[]} classes
 * @param {Props} props
 * @param {Child[]} children
 */
function fill(element, classes, { class: more, ...props }, children) {
  const names = [...classes, more].filter(Boolean).join(" ");
  if (names) element.setAttribute("class", names);
  for (const [name, value] of Object.entries(props)) {
    if (value === false || value === null || value === undefined) continue;
    if (typeof value === "function") Reflect.set(element, name, value);
    else setAttribute(element, name, value === true ? "" : String(value));
  }
  for (const child of children.flat(2)) {
    if (child instanceof Node) element.append(child);
    // What a person has typed is sent on as it is.
    else if (child && element instanceof HTMLTextAreaElement) element.append(String(child));
    else if (child || child === 0) element.append(String(child).replaceAll("\r\n", "\n").replace(INVISIBLE, (character) => `‹${nameOfInvisible(character)}›`));
  }
  return element;
}

/**
 * @param {Element} element
 * @param {string} name
 * @param {string} value
 */
function setAttribute(element, name, value) {
  // The Content-Security-Policy forbids the `style` attribute, but not the property.
  if (name === "style" && element instanceof HTMLElement) element.style.cssText = value;
  else element.setAttribute(name, value);
}

/**
 * An HTML element.
 * @param {string} selector A tag and its classes, such as `div.card`.
 * @param {Props} [props]
 * @param {...Child} children
 */
export function h(selector, props = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElement(tag), classes, props, children);
}

/**
 * An SVG element.
 * @param {string} selector
 * @param {Props} [props]
 * @param {...Child} children
 */
export function svg(selector, props = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, props, children);
}

/** @type {WeakMap<Node, () => Child[]>} */
const unbuilt = new WeakMap();

/**
 * An element whose children are built only when it is new or `version` has changed. This keeps a
 * redraw of a long list quick. It works only under `patch`.
 * @param {string} selector
 * @param {Props} props
 * @param {unknown} version
 * @param {() => Child[]} children
 */
export function lazy(selector, props, version, children) {
  const element = h(selector, { ...props, "data-version": JSON.stringify(version) });
  unbuilt.set(element, children);
  return element;
}

/** @param {Element} element */
function buildChildren(element) {
  const children = unbuilt.get(element);
  unbuilt.delete(element);
  if (children) fill(element, [], {}, children());
  return children !== undefined;
}

/** @param {Element} element */
function buildAll(element) {
  buildChildren(element);
  for (const inner of element.querySelectorAll("[data-version]")) if (unbuilt.has(inner)) buildAll(inner);
}

/** @param {Node} node */
function identity(node) {
  return `${node.nodeName} ${node instanceof Element ? (node.getAttribute("data-key") ?? "") : ""}`;
}

/**
 * Updates `parent`'s children to match `wanted`, changing only what differs, so that focus, selection,
 * scrolling and half-typed text survive an update. `data-key` tells siblings apart.
 * @param {Element} parent
 * @param {Node[]} wanted
 */
export function patch(parent, wanted) {
  const spare = Map.groupBy([...parent.childNodes], identity);
  const pairs = wanted.map((fresh) => ({ fresh, old: spare.get(identity(fresh))?.shift() }));
  for (const unused of [...spare.values()].flat()) unused.remove();
  let next = parent.firstChild;
  for (const { fresh, old } of pairs) {
    if (!old && fresh instanceof Element) buildAll(fresh);
    if (old && old === next) next = old.nextSibling;
    else parent.insertBefore(old ?? fresh, next);
    if (old) update(old, fresh);
  }
}

/**
 * @param {Node} old
 * @param {Node} fresh
 */
function update(old, fresh) {
  if (!(old instanceof Element && fresh instanceof Element)) {
    if (old instanceof Text && fresh instanceof Text) updateText(old, fresh.data);
    return;
  }
  const isBuilt = unbuilt.has(fresh) && old.getAttribute("data-version") === fresh.getAttribute("data-version");
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    // Keep sections expanded or collapsed as the user left them.
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else setAttribute(old, name, value);
  }
  for (const name of HANDLERS) Reflect.set(old, name, Reflect.get(fresh, name));
  if (isBuilt) return;
  buildChildren(fresh);
  patch(old, [...fresh.childNodes]);
}

/**
 * Replaces only the end that differs, so that a selection in a growing log stays.
 * @param {Text} node
 * @param {string} wanted
 */
function updateText(node, wanted) {
  const { data } = node;
  if (data === wanted) return;
  let same = wanted.startsWith(data) ? data.length : 0;
  while (same < data.length && data[same] === wanted[same]) same += 1;
  node.replaceData(same, data.length - same, wanted.slice(same));
}
