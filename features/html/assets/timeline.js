// Draws one lane per work-item, with barriers aligned and the two accesses of a race connected.
/* global el, setChildren, setSection, formatCount, createRadioGroup, enableArrowKeys, assignColumns */
/* global chooseFolds, highlightLines, decodeEvent, getMarks, isAccess, formatGroupName, formatItemName */
/* global getWaitName, describeEvent */
/* exported drawTimeline */

const MAX_DEFAULT_LANES = 8;
const FOLD_WIDTH = 34;
const MAX_CHIP_WIDTH = 320;
const CONNECTOR_LABELS = { "data-race": "race", reordering: "reordered" };
const timelineView = { order: "steps", lanes: "near" };

const isInvolved = (lane) => lane.events.some((event) => event.isMarked);

/** Decodes the lanes of `run`. An event that is in `marks` takes the fields of its mark. */
function decodeLanes(run, marks) {
  return run.lanes.map((lane) => ({
    ...lane,
    events: lane.events.map((fields) => {
      const event = decodeEvent(run, fields);
      const mark = marks.find(({ time }) => time === event.time);
      return mark ? { ...mark, sequence: event.sequence, isMarked: true } : event;
    }),
  }));
}

/** Returns the lanes of `items` and of their neighbors, or else the first MAX_DEFAULT_LANES. */
function selectNearbyLanes(lanes, items) {
  if (lanes.length <= MAX_DEFAULT_LANES || !items.length) return lanes.slice(0, MAX_DEFAULT_LANES);
  const isNear = (item, lane) => item.group === lane.group && Math.abs(item.local - lane.local) <= 1;
  return lanes.filter((lane) => items.some((item) => isNear(item, lane)));
}

function formatAccess(event) {
  const { kind, loaded, stored } = event;
  const change = [loaded, stored].filter(Boolean).join(" → ");
  const value = kind === "read" ? ` → ${loaded}` : loaded ? `: ${change}` : ` = ${stored}`;
  const qualifiers = [event.fault && "out of bounds", event.fullAccess && `of ${event.fullAccess}`,
    event.isDelayed && "lands late", event.isOutOfOrder && "out of order"];
  return [el("span.verb", {}, kind), ` ${event.element}`, !event.fault && value,
    qualifiers.map((qualifier) => qualifier && [" ", el("span.qualifier", {}, qualifier)])];
}

function formatChip(event) {
  if (isAccess(event)) return formatAccess(event);
  if (event.kind === "fault") {
    return [event.element && `${event.element} `, el("span.qualifier", {}, event.fault)];
  }
  if (event.kind !== "wait") return { sleep: "spins", poll: "polls" }[event.kind] || event.kind;
  const lines = event.site.stack.map(({ line }) => `:${line}`).join(" from ");
  return `${event.released ? "" : "stuck at "}${getWaitName(event)} ${lines}`;
}

function drawChip(run, event, caption) {
  const description = describeEvent(run, event);
  const chip = el(`button.chip.${event.kind}`, { title: description }, formatChip(event));
  const states = {
    marked: event.isMarked, blocked: event.kind === "wait" && !event.released,
    uninitialized: event.isUninitialized, invalid: event.fault,
    reordered: event.isDelayed || event.isOutOfOrder,
  };
  chip.classList.add(...Object.keys(states).filter((name) => states[name]));
  chip.onfocus = () => {
    setChildren(caption, `${description}.`);
    highlightLines(event.site?.stack ?? []);
  };
  return chip;
}

function placeInGrid(node, row, column) {
  node.style.gridArea = `${row} / ${column}`;
  return node;
}

/** `view` has the `run`, its `caption`, the connector's `label`, the `folds`, and an `unfold` callback. */
function drawLane(view, lane, row) {
  const findFold = (column) => view.folds.find(({ from, to }) => from <= column && column <= to);
  // The first grid column holds the lane names, and each fold takes one column.
  const getGridColumn = (column) => view.folds.reduce(
    (total, { from, to }) => total - Math.max(Math.min(column, to) - from, 0), column + 2);
  const hiddenCounts = new Map(view.folds.map((fold) => [fold, 0]));
  const hide = (column, count) =>
    hiddenCounts.set(findFold(column), hiddenCounts.get(findFold(column)) + count);
  const steps = lane.events.flatMap((event) => [
    event.skippedCount && [event.column - 1, event.skippedCount,
      () => el("span.gap", {}, `⋯ ${event.skippedCount.toLocaleString("en")} more ⋯`)],
    [event.column, 1, () => drawChip(view.run, event, view.caption)],
  ]).filter(Boolean).map(([column, count, draw]) => {
    if (!findFold(column)) return placeInGrid(draw(), row, getGridColumn(column));
    hide(column, count);
    return null;
  });
  const folds = [...hiddenCounts].map(([fold, count]) => {
    const label = `Unfold ${formatCount(count, "step")} of ${formatItemName(lane.name)}`;
    const button = el("button.fold", { title: label, "aria-label": label, onclick: view.unfold },
      count < 1000 ? `+${count}` : "+");
    return placeInGrid(count ? button : el("span.fold", {}), row, getGridColumn(fold.from));
  });
  const name = el(isInvolved(lane) ? "div.lane.involved" : "div.lane", {}, formatItemName(lane.name));
  return [placeInGrid(name, row, 1), steps, folds,
    !steps.length && placeInGrid(el("span.gap", {}, "nothing"), row, 2)];
}

function drawLanes(view, lanes) {
  const { run } = view;
  const formatWarp = (lane) =>
    (run.warp > 1 && lane.name ? `, warp ${Math.floor(lane.local / run.warp)}` : "");
  const nodes = [];
  let row = 0;
  lanes.forEach((lane, index) => {
    const previous = lanes[index - 1];
    const isNewGroup = previous?.group !== lane.group;
    if (isNewGroup || formatWarp(previous) !== formatWarp(lane)) {
      const header = el("span", {}, formatGroupName(run, lane.group) + formatWarp(lane));
      const spec = isNewGroup ? "div.lane-header.group" : "div.lane-header";
      nodes.push(placeInGrid(el(spec, {}, header), ++row, 1));
    } else if (lane.name && lane.local > previous.local + 1) {
      const omittedCount = lane.local - previous.local - 1;
      nodes.push(placeInGrid(el("div.lane.muted", {}, `⋮ ${omittedCount} more`), ++row, 1));
    }
    nodes.push(drawLane(view, lane, ++row));
    if (view.label && lane === lanes.find(isInvolved)) {
      nodes.push(placeInGrid(el("div.lane.spacer", {}), ++row, 1));
    }
  });
  return el("div.lanes", {}, nodes);
}

/** Draws a line with `label` between the two marked chips. */
function drawConnector(grid, label) {
  const [a, b] = grid.querySelectorAll(".marked");
  if (!b) return; // Its lane was omitted to limit the page's size.
  const getCenterX = (chip) => chip.offsetLeft + chip.offsetWidth / 2;
  const [from, to] = [[getCenterX(a), a.offsetTop + a.offsetHeight], [getCenterX(b), b.offsetTop]];
  const [x, y] = [to[0] - from[0], to[1] - from[1]];
  const line = el("div.connector", {});
  line.style.cssText = `left: ${from[0]}px; top: ${from[1]}px; width: ${Math.hypot(x, y)}px;` +
    `transform: rotate(${Math.atan2(y, x)}rad)`;
  // Put the label just below the upper chip, in its lane's spacer row.
  const fraction = Math.min(12 / y, 0.5);
  const labelNode = el("div.connector-label", {}, label);
  labelNode.style.cssText = `left: ${from[0] + x * fraction}px; top: ${from[1] + y * fraction}px`;
  grid.append(line, labelNode);
}

/** Returns the column widths in pixels, excluding the column of lane names. */
function getColumnWidths(grid) {
  return getComputedStyle(grid).gridTemplateColumns.split(" ").slice(1).map(parseFloat);
}

/** Draws `lanes` in `scroller`, folds them if necessary, and scrolls to the marks. */
function layOutLanes(scroller, view, lanes) {
  const markedColumns = lanes.flatMap((lane) => lane.events).filter((e) => e.isMarked).map((e) => e.column);
  const draw = () => setChildren(scroller, drawLanes(view, lanes)).firstChild;
  let grid = draw();
  const nameWidth = grid.querySelector(".lane").offsetWidth;
  const availableWidth = scroller.clientWidth - nameWidth - 2;
  const markCount = Math.max(new Set(markedColumns).size, 1);
  const widthPerMark = Math.floor((availableWidth - (markCount - 1) * FOLD_WIDTH) / markCount);
  scroller.style.cssText = `--column: ${Math.min(widthPerMark, MAX_CHIP_WIDTH)}px; --fold: ${FOLD_WIDTH}px;` +
    `scroll-padding-left: ${nameWidth}px`;
  if (view.unfold) {
    view.folds = chooseFolds(markedColumns, getColumnWidths(grid), FOLD_WIDTH, availableWidth);
    if (view.folds.length) grid = draw();
  }
  enableArrowKeys(grid);
  if (view.label) drawConnector(grid, view.label);

  const chips = [...grid.querySelectorAll(".marked")];
  const right = Math.max(...chips.map((chip) => chip.offsetLeft + chip.offsetWidth));
  // Scroll by as few columns as possible: the events before the marks matter more than those after.
  const first = Math.min(...chips.map((chip) => chip.style.gridColumnStart - 2));
  const scrollOffset = getColumnWidths(grid).slice(0, first).reduce(
    (total, width) => (right + 3 - total > scroller.clientWidth ? total + width : total), 0);
  grid.style.minWidth = `${scroller.clientWidth + scrollOffset}px`;
  scroller.scrollLeft = scrollOffset;
  scroller.scrollTop = chips.length && chips[0].offsetTop - 60;
}

function drawTimeline(run, finding) {
  const marks = getMarks(run, finding);
  const lanes = decodeLanes(run, marks);
  const caption = el("div.caption", { "aria-live": "polite" });
  const scroller = el("div.scroller", {});
  const redraw = (mayFold = true) => {
    const showsAll = timelineView.lanes === "all";
    const visibleLanes = showsAll ? lanes
      : selectNearbyLanes(lanes, [...marks, ...run.findings[finding?.key]?.items ?? []]);
    assignColumns(visibleLanes, timelineView.order === "time");
    const unfold = () => {
      redraw(false);
      scroller.querySelector(".marked").focus();
    };
    scroller.classList.toggle("tall", !showsAll);
    const label = marks.length === 2 && CONNECTOR_LABELS[finding.kind];
    layOutLanes(scroller, { run, caption, label, folds: [], unfold: mayFold && unfold }, visibleLanes);
    setChildren(caption, !marks.length && "Choose a step to see its line.");
  };
  const createToggle = (name, options) => createRadioGroup(name, options, timelineView[name], (value) => {
    timelineView[name] = value;
    redraw();
  });
  const itemCount = lanes.filter((lane) => lane.name).length;
  const isComplete = itemCount === run.global.reduce((a, b) => a * b);
  const allLabel = `${isComplete ? "all" : "the recorded"} ${formatCount(itemCount, "work-item")}`;
  setSection("timeline",
    el("div.heading", {}, el("h2", {}, "What each work-item did"),
      createToggle("order", { steps: "step by step", time: "as they ran" }),
      lanes.length > MAX_DEFAULT_LANES && createToggle("lanes", { near: "a few", all: allLabel })),
    scroller, el("ul.marks", {}, marks.map((mark) => el("li", {}, describeEvent(run, mark)))), caption);
  redraw();
}
