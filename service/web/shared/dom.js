// Changes the page in place, so that a selection, the focus and an open fold outlast each refresh.
// Text from the server enters the page only as text nodes.

/** @param {ParentNode} parent @param {string} selector */
export function find(parent, selector) {
  const found = parent.querySelector(selector);
  if (!(found instanceof HTMLElement)) throw new Error(`the page has no ${selector}`);
  return found;
}

/** @param {string} id */
export const byId = (id) => find(document, `#${id}`);

/** @param {string} name */
export function fromTemplate(name) {
  const template = /** @type {HTMLTemplateElement} */ (find(document, `#${name}-view`));
  return /** @type {HTMLElement} */ (find(template.content, "*").cloneNode(true));
}

/** @param {Element} element */
function isSelected(element) {
  const selection = document.getSelection();
  return selection !== null && !selection.isCollapsed && selection.containsNode(element, true);
}

/**
 * Selected text is left as it is, so that it can be copied.
 * @param {Element} element @param {string} text
 */
export function setText(element, text) {
  if (element.textContent === text || (element.textContent && isSelected(element))) return;
  element.textContent = text;
}

/** @param {HTMLElement} element @param {string | undefined} level */
export function setLevel(element, level) {
  if (level === undefined) delete element.dataset.level;
  else element.dataset.level = level;
}

/**
 * Puts children in this order. Moving one would drop its selection or focus, so the others move
 * around it.
 * @param {Element} parent @param {Element[]} children
 */
export function arrange(parent, children) {
  const inUse = children.find(
    (child) => child.parentNode && (isSelected(child) || child.contains(document.activeElement)),
  );
  let next = parent.firstElementChild;
  for (const child of children) {
    if (child === next || child === inUse) next = child.nextElementSibling;
    else parent.insertBefore(child, next);
  }
}

/**
 * Keeps one child for each item, made from a template when its key is first seen.
 * @template Item
 * @param {Element} parent @param {string} template @param {Item[]} items
 * @param {(item: Item) => string | number} keyOf
 * @param {(view: HTMLElement, item: Item) => void} fill
 */
export function showEach(parent, template, items, keyOf, fill) {
  const unused = new Map([...parent.children].map((view) => [view.getAttribute("data-key"), view]));
  const views = items.map((item) => {
    const key = String(keyOf(item));
    const view = /** @type {HTMLElement} */ (unused.get(key) ?? fromTemplate(template));
    unused.delete(key);
    view.dataset.key = key;
    fill(view, item);
    return view;
  });
  for (const view of unused.values()) view.remove();
  arrange(parent, views);
}

/**
 * Fills the list in a box, and hides the box while it is empty.
 * @param {HTMLElement} box
 * @param {{key: string | number, label: string, text: string, level?: string}[]} entries
 */
export function showEntries(box, entries) {
  box.hidden = entries.length === 0;
  showEach(
    find(box, ".entries"),
    "entry",
    entries,
    ({ key }) => key,
    (view, entry) => {
      setText(find(view, ".quiet"), entry.label);
      setText(find(view, ".text"), entry.text);
      setLevel(view, entry.level);
    },
  );
}

/** @param {HTMLElement} box @param {Record<string, string>} facts By their names. */
export function showFacts(box, facts) {
  showEach(
    find(box, ".facts"),
    "fact",
    Object.entries(facts),
    ([name]) => name,
    (view, [name, value]) => {
      setText(find(view, "dt"), name);
      setText(find(view, "dd"), value);
    },
  );
}
