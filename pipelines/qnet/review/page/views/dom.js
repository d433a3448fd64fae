/** Makes and finds elements. Strings only ever become text, never markup. */

const SVG = "http://www.w3.org/2000/svg";
const KEPT_LETTERS = 9;

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 */
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** @param {string} name of a symbol in index.html */
export function icon(name) {
  const svg = document.createElementNS(SVG, "svg");
  svg.appendChild(document.createElementNS(SVG, "use")).setAttribute("href", `#icon-${name}`);
  return svg;
}

/**
 * A name that is too long loses its middle, since files tend to differ at the end.
 * @param {string} name
 */
export function fileLabel(name) {
  const letters = [...name];
  const tail = letters.splice(-KEPT_LETTERS).join("");
  return make("bdi", { className: "name" }, make("span", {}, letters.join("")), make("span", {}, tail));
}

/** @param {{hide: boolean}} track */
export const tintOf = (track) => (track.hide ? "is-hidden" : "is-spared");

/** @type {(id: string, text: string | number) => void} */
export function setText(id, text) {
  byId(id).textContent = text.toLocaleString("en");
}

/**
 * Like replaceChildren(), but what is already in place stays, with its focus.
 * @type {(parent: Element, children: Element[]) => void}
 */
export function arrange(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.children]) {
    if (!wanted.has(child)) child.remove();
  }
  let next = parent.firstElementChild;
  for (const child of children) {
    if (child === next) next = child.nextElementSibling;
    else parent.insertBefore(child, next);
  }
}

/**
 * Reports the pointer's moves until it is let go. `finish` is not told of a drag that is cut short.
 * @param {HTMLElement} element
 * @param {PointerEvent} press
 * @param {{move: (event: PointerEvent) => void, finish?: () => void, end?: () => void}} handlers
 */
export function drag(element, press, { move, finish, end }) {
  const over = new AbortController();
  const options = { signal: over.signal };
  element.setPointerCapture(press.pointerId);
  element.addEventListener("pointermove", move, options);
  element.addEventListener("pointerup", () => finish?.(), options);
  element.addEventListener(
    "lostpointercapture",
    () => {
      over.abort();
      end?.();
    },
    options,
  );
}
