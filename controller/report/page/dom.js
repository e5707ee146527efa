// Making elements. Text only ever becomes text nodes, so no name can be read as markup.

const byId = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children.flat()) if (child) node.append(child);
  return node;
}

// Children are nodes, strings or arrays of them; false ones are left out.
const element = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const shape = (tag, attributes, ...children) =>
  fill(document.createElementNS(byId("chart").namespaceURI, tag), attributes, children);

function setChildren(node, ...children) {
  node.replaceChildren();
  fill(node, {}, children);
}

function linkButton(text, className, action) {
  const button = element("button", { class: `link ${className}` }, text);
  button.addEventListener("click", action);
  return button;
}

// Not `disabled`, which would drop the keyboard's focus.
const setUsable = (button, isUsable) => button.setAttribute("aria-disabled", !isUsable);

// ACTIONS has a function for each key. The browser keeps its own shortcuts.
function onKeys(node, actions) {
  node.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(actions, event.key)) return;
    if (actions[event.key](event) !== false) event.preventDefault();
  });
}
