// DOM helpers. Strings only become text nodes, so a kernel's source and output cannot inject markup.
/* exported data, runViews, el, setChildren, setSection, formatCount, createRadioGroup, createCommandBox */
/* exported ARROW_DIRECTIONS, enableArrowKeys */

const data = JSON.parse(document.getElementById("data").textContent);
/** One recorded view for each of `data.runs`, or null if the run is not drawn. */
const runViews = JSON.parse(document.getElementById("run-views").textContent);

/** Creates an element from `spec`, such as "div.cell.raced". "aria-…" and "role" are set as attributes. */
function el(spec, properties, ...children) {
  const [tag, ...classes] = spec.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes.filter(Boolean));
  for (const [name, value] of Object.entries(properties)) {
    if (name === "role" || name.startsWith("aria-")) node.setAttribute(name, value);
    else node[name] = value;
  }
  return setChildren(node, children);
}

/** Replaces the children of `node`. Arrays are flattened, and falsy values are skipped. */
function setChildren(node, ...children) {
  node.textContent = "";
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}

/** Sets the children of the section `id` in frame.html. An empty section is hidden. */
function setSection(id, ...children) {
  return setChildren(document.getElementById(id), children);
}

function formatCount(count, noun, plural = `${noun}s`) {
  return `${count.toLocaleString("en")} ${count === 1 ? noun : plural}`;
}

/** Returns radio buttons for `options`, an object that maps each value to its label. */
function createRadioGroup(name, options, current, onChange) {
  const buttons = Object.entries(options).map(([value, label]) => el("label", {},
    el("input", { type: "radio", name, value, checked: value === current, onchange: () => onChange(value) }),
    label));
  return el("span.radio-group", { role: "radiogroup", "aria-label": name }, buttons);
}

/** Returns a shell command with a copy button. `command` is null if it was too long to embed. */
function createCommandBox(command, subject) {
  if (command === null) return el("div.muted", {}, "Its command is too long for this page.");
  // Wrap each token in a span, so that a line cannot break after an option's dashes.
  const tokens = command.split(/( )/).map((token) => (token === " " ? token : el("span.token", {}, token)));
  const text = el("code", {}, tokens);
  const button = el("button.secondary.copy", { "aria-label": `Copy the command of ${subject}` }, "copy");
  // A page that is served without HTTPS has no navigator.clipboard.
  button.onclick = () => {
    getSelection().selectAllChildren(text);
    setChildren(button, document.execCommand("copy") ? "copied" : "selected");
  };
  button.onblur = () => setChildren(button, "copy");
  return command && el("div.command", {}, text, button);
}

const ARROW_DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** Makes the buttons in `container` one tab stop; each arrow key focuses the nearest in its direction. */
function enableArrowKeys(container) {
  const buttons = [...container.querySelectorAll("button")];
  const setTabStop = (stop) => buttons.forEach((button) => { button.tabIndex = button === stop ? 0 : -1; });
  setTabStop(container.querySelector("button.marked") || buttons[0]);
  container.addEventListener("focusin", ({ target }) => {
    setTabStop(target);
    // A browser does not scroll to an element that is already partly visible.
    if (target.matches(":focus-visible")) target.scrollIntoView({ block: "nearest", inline: "nearest" });
  });
  container.addEventListener("keydown", (event) => {
    const direction = ARROW_DIRECTIONS[event.key];
    if (!direction) return;
    event.preventDefault();
    const sourceRect = event.target.getBoundingClientRect();
    let nearest = { distance: Infinity, button: event.target };
    for (const button of buttons) {
      const targetRect = button.getBoundingClientRect();
      const x = targetRect.left - sourceRect.left;
      const y = (targetRect.top + targetRect.bottom - sourceRect.top - sourceRect.bottom) / 2;
      const progress = x * direction[0] + y * direction[1];
      const distance = direction[0] ? progress + Math.abs(100 * y) : 100 * progress + Math.abs(x);
      if (progress > 4 && distance < nearest.distance) nearest = { distance, button };
    }
    nearest.button.focus();
  });
  return container;
}
