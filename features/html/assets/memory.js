// Draws buffers and local arrays as grids, and the access history of a cell.
/* global el, setChildren, setSection, createRadioGroup, enableArrowKeys, decodeEvent, getMarks */
/* global describeEvent, formatGroupName, PROBLEMS, getProblems, getGroupHue, drawPicture */
/* exported drawMemory */

const MAX_VALUE_LENGTH = 26;
const memoryView = { colorMode: "problems" };

/** Returns the cell nearest to `index` that has a history, preferring those with the problem in `flags`. */
function findNearestCell({ cells, rowLength, length }, index, flags) {
  const width = rowLength || length;
  const getDistance = (cell) => Math.hypot(cell.index % width - index % width,
    Math.floor(cell.index / width) - Math.floor(index / width));
  const cellsWithHistory = cells.filter((cell) => cell.history);
  const matching = cellsWithHistory.filter((cell) => cell.flags & getProblems(flags)[0]?.bit);
  return (matching.length ? matching : cellsWithHistory).sort((a, b) => getDistance(a) - getDistance(b))[0];
}

function drawHistory({ run, marks, finding }, cell) {
  const events = cell.history.map((fields) => decodeEvent(run, fields));
  const isMarked = (event) => marks.some(({ time }) => time === event.time);
  // Label the finding's two accesses if both are in this cell, or else the cell's first racing pair.
  const hasPair = finding?.kind === "data-race" && events.filter(isMarked).length === 2;
  const steps = events.map((event, position) => {
    const skippedCount = event.sequence - (position ? events[position - 1].sequence + 1 : 0);
    const races = hasPair ? isMarked(event) : event.races;
    const isHighlighted = races || (finding?.kind !== "data-race" && isMarked(event));
    return [skippedCount && el("li.muted.skipped", {}, `⋯ ${skippedCount.toLocaleString("en")} more ⋯`),
      el(isHighlighted ? "li.marked" : "li", { value: event.sequence + 1 }, describeEvent(run, event),
        races && [" ", el("span.race-label", {}, "race")])];
  });
  return events.length ? el("ol", {}, steps) : el("div.muted", {}, "No work-item touches it.");
}

/** Shows the history of element `index` of `view.memory` in `view.panel`. */
function showHistory(view, index, flags) {
  const { run, memory, panel } = view;
  const cell = findNearestCell(memory, index, flags);
  document.querySelectorAll(".cell.selected").forEach((other) => other.classList.remove("selected"));
  if (!cell) {
    setChildren(panel, `The histories of ${memory.name} were omitted to limit the page's size.`);
    return;
  }
  view.buttons.get(cell.index)?.classList.add("selected");
  const details = [`ends as ${cell.value}`, "device" in cell && `is ${cell.device} on the device`,
    ...getProblems(cell.flags).map((problem) => problem.label)];
  setChildren(panel,
    cell.index !== index && el("div.muted", {}, "That element has no recorded history. Nearest recorded:"),
    el("b", {}, memory.name + cell.subscript,
      memory.group !== null && ` in ${formatGroupName(run, memory.group)}'s copy`),
    ` ${details.filter(Boolean).join("; ")}`, drawHistory(view, cell));
}

function drawCell(view, cell) {
  const problems = getProblems(cell.flags);
  const byGroup = memoryView.colorMode === "groups";
  const name = view.memory.name + cell.subscript;
  const label = [`${name} is ${cell.value}`, ...problems.map((problem) => problem.label)].join("; ");
  const node = el("button.cell", { title: label, "aria-label": label },
    el("span.index", {}, cell.subscript),
    el("span.symbols", {}, !byGroup && problems.map(({ symbol }) => symbol)),
    el("span.value", {}, cell.value),
    cell.flags & PROBLEMS[0].bit && el("span.value", {}, `≠ ${cell.device}`),
    byGroup && cell.writer !== null && el("span.writer", {}, formatGroupName(view.run, cell.writer)));
  if (!byGroup) node.classList.add(...problems.map((problem) => problem.name));
  else if (cell.writer !== null) node.style.background = `hsl(${getGroupHue(cell.writer)} 70% 55% / 0.3)`;
  node.onclick = () => showHistory(view, cell.index, cell.flags);
  view.buttons.set(cell.index, node);
  return node;
}

/** Draws one line per row, and per contiguous range of a partly recorded buffer. */
function drawGrid(view, cells) {
  const { rowLength } = view.memory;
  const lines = [];
  cells.forEach((cell, position) => {
    const isContiguous = position > 0 && cell.index === cells[position - 1].index + 1;
    if (!isContiguous || cell.index % rowLength === 0) lines.push([]);
    lines.at(-1).push(drawCell(view, cell));
  });
  const rowSpec = rowLength ? "div.cells" : "div.cells.wrapping";
  const grid = el("div.grid", {}, lines.map((line) => el(rowSpec, {}, line)));
  const maxLength = Math.max(...cells.map(({ value, device = "", subscript }) =>
    Math.max(value.length, device.length + 2, subscript.length)));
  grid.style.setProperty("--char-count", Math.min(maxLength, MAX_VALUE_LENGTH));
  return enableArrowKeys(grid);
}

function drawBuffer(view, isOpen) {
  const { run, memory, panel } = view;
  const cells = memory.cells.filter((cell) => !cell.isPixel);
  const owner = memory.group === null ? "" : `: ${formatGroupName(run, memory.group)}'s own copy`;
  const suffix = cells.length < memory.length ? `, ${cells.length} of them shown` : "";
  const size = ` ${memory.space}${owner} · ${memory.type} × ${memory.length.toLocaleString("en")}${suffix}`;
  const onSelect = (index, flags) => showHistory(view, index, flags);
  return el("details.buffer", { open: isOpen },
    el("summary", {}, el("code", {}, memory.name), el("span.muted", {}, size)),
    el("div.views", {}, memory.picture && drawPicture(memory, memoryView.colorMode === "groups", onSelect),
      drawGrid(view, cells)),
    panel);
}

function drawMemory(run, finding) {
  const marks = getMarks(run, finding);
  const getRank = (memory) => {
    if (memory.group !== null && marks.length && !marks.some(({ group }) => group === memory.group)) return 4;
    if (memory.name === finding?.variable) return 0;
    if (memory.group === null && memory.cells.some((cell) => cell.flags)) return 1;
    return memory.written ? 2 : 3;
  };
  const memories = run.memories.slice().sort((a, b) => getRank(a) - getRank(b));
  const buffers = el("div", {});
  const redraw = () => {
    const views = memories.map((memory) => ({
      run, finding, marks, memory, buttons: new Map(), panel: el("div.history", { "aria-live": "polite" }),
    }));
    setChildren(buffers, views.map((view) => drawBuffer(view, getRank(view.memory) < 3)));
    const element = run.findings[finding?.key]?.element;
    const findingView = views.find(({ memory }) =>
      getRank(memory) === 0 && (memory.group === null || memory.group === marks[0]?.group));
    if (findingView && element !== undefined) showHistory(findingView, element, 0);
    for (const grid of buffers.querySelectorAll(".grid")) {
      const cell = grid.querySelector(".selected") ??
        grid.querySelector(".differs, .raced, .uninitialized-read");
      if (cell) grid.scrollTo(cell.offsetLeft - grid.clientWidth / 2, cell.offsetTop - grid.clientHeight / 2);
    }
  };
  const problems = PROBLEMS.filter(({ bit }) => memories.some((m) => m.cells.some((c) => c.flags & bit)));
  setSection("memory", memories.length && [
    el("div.heading", {}, el("h2", {}, "Memory at the end"),
      createRadioGroup("color", { problems: "problems", groups: "which group wrote it" },
        memoryView.colorMode, (mode) => {
          memoryView.colorMode = mode;
          redraw();
        })),
    el("div.legend.muted", {},
      problems.map(({ name, symbol, label }) => el("span", {}, el(`span.swatch.${name}`, {}, symbol), label)),
      el("span", {}, "Choose a cell to see its history.")),
    buffers]);
  redraw();
}
