// Draws the source, annotated with findings and coverage.
/* global data, el, setSection, formatCount */
/* exported drawSource, highlightLines, formatLocation */

/** The pixels that stay visible above and below a line that is scrolled into view. */
const SCROLL_MARGIN = 80;
const sourceRows = new Map();

const getLineKey = (location) => `${location.line}:${location.file}`;

/** Returns "line 4", or "app.c:4" if the file would be ambiguous. */
function formatLocation({ file, line }) {
  const isOnlyFile = data.sources.length === 1 && data.sources[0].name === file;
  return isOnlyFile ? `line ${line}` : `${file.slice(file.lastIndexOf("/") + 1)}:${line}`;
}

/** Slices `text` by UTF-8 byte offsets, which is what columns count. */
function sliceBytes(text, from, to) {
  return new TextDecoder().decode(new TextEncoder().encode(text).slice(from, to));
}

function underlineRanges(text, ranges) {
  const pieces = [];
  let offset = 0;
  for (const { column, length } of ranges.slice().sort((a, b) => a.column - b.column)) {
    if (column - 1 < offset || !length) continue;
    pieces.push(sliceBytes(text, offset, column - 1));
    offset = column - 1 + length;
    pieces.push(el("mark", {}, sliceBytes(text, column - 1, offset)));
  }
  return [pieces, sliceBytes(text, offset)];
}

/** Draws `message` with an arrow under its column. If the line wraps, the code is quoted instead. */
function drawAnnotation(text, { column, length, text: message }) {
  const start = Math.max(column - 1, 0);
  return el("div.line.annotations", {}, el("span.number", {}),
    el("code.indent", {}, sliceBytes(text, 0, start)),
    el("span.annotation", {}, "↑ ",
      length && el("code.quoted", {}, `${sliceBytes(text, start, start + length)}: `), message));
}

function drawLine(location, text, count, finding, onSelect) {
  const isOnLine = (range) => getLineKey(range) === getLineKey(location);
  const ranges = finding ? [...finding.labels, ...finding.locations].filter(isOnLine) : [];
  const badges = data.findings.map((other, index) => other.locations.some(isOnLine) &&
    el(`button.badge.${other.severity}`, {
      title: other.message, "aria-label": `Finding ${index + 1}`, onclick: () => onSelect(index),
    }, `${index + 1}`)).filter(Boolean);
  const reachedTitle = data.coverage?.counts ? `reached ${formatCount(count ?? 0, "time")}` : "reached";
  const row = el("div.line", {},
    el("span.number", { title: count === undefined ? "" : count ? reachedTitle : "not reached" },
      `${location.line}`),
    el("code", {}, underlineRanges(text, ranges)),
    count === 0 && el("span.muted.hit-count", {}, "not reached"),
    count > 0 && data.coverage.counts && el("span.muted.hit-count", {}, `${count.toLocaleString("en")}×`),
    badges.length && el("span.badges", {}, badges));
  row.classList.toggle("has-finding", Boolean(finding?.locations.some(isOnLine)));
  if (count !== undefined) row.classList.add(count ? "reached" : "unreached");
  sourceRows.set(getLineKey(location), row);
  return [row, ranges.filter((range) => range.text).map((range) => drawAnnotation(text, range))];
}

function drawFile({ name, length, lines }, isOpen, finding, onSelect) {
  const createGapRow = () => el("div.line.muted", {}, el("span.number", {}, "⋯"));
  const rows = lines.map(([line, text, count], index) => [
    line > (index ? lines[index - 1][0] : 0) + 1 && createGapRow(),
    drawLine({ file: name, line }, text, count, finding, onSelect),
  ]);
  return el("details", { open: isOpen }, el("summary.file", {}, name),
    el("div.code", { tabIndex: 0, role: "group", "aria-label": name },
      rows, lines.at(-1)[0] < length && createGapRow()));
}

function scrollToLine(row) {
  row.closest("details").open = true;
  const box = row.closest(".code");
  const top = row.offsetTop - box.scrollTop;
  const maxTop = box.clientHeight - row.offsetHeight - SCROLL_MARGIN;
  box.scrollTop += top - Math.max(Math.min(top, maxTop), SCROLL_MARGIN);
}

function quoteWrappedLines() {
  const wrapped = [...document.querySelectorAll(".line:not(.annotations) + .annotations")].filter((first) => {
    const code = first.previousSibling.querySelector("code");
    return code.offsetHeight > 1.5 * parseFloat(getComputedStyle(code).lineHeight) || code.offsetWidth < 320;
  });
  for (let row of wrapped) {
    for (; row?.matches(".annotations"); row = row.nextSibling) row.classList.add("quoting");
  }
}

/** `start` is the location to show if there is no finding. */
function drawSource(finding, start, onSelect) {
  const locations = finding ? [...finding.locations, ...finding.labels] : [start];
  const getRank = ({ name }) => [...locations.map(({ file }) => file), name].indexOf(name);
  const files = data.sources.slice().sort((a, b) => getRank(a) - getRank(b));
  const { coverage } = data;
  sourceRows.clear();
  setSection("source", files.length && [
    el("div.heading", {}, el("h2", {}, "Source"),
      coverage && el("span.coverage", {},
        `${coverage.reached} of ${formatCount(coverage.lines, "line")} reached`)),
    files.map((file, index) =>
      drawFile(file, index === 0 || getRank(file) < locations.length, finding, onSelect)),
  ]);
  quoteWrappedLines();
  const rows = locations.map((location) => sourceRows.get(getLineKey(location))).filter(Boolean);
  if (!rows.length) rows.push(...[...document.querySelectorAll(".unreached")].slice(0, 1));
  // Scroll to each row in turn, ending with the finding's primary location.
  rows.reverse().forEach(scrollToLine);
}

/** Highlights the rows of `locations`, and returns the first, or undefined if none is shown. */
function highlightLines(locations) {
  document.querySelectorAll(".line.highlighted").forEach((row) => row.classList.remove("highlighted"));
  const rows = locations.map((location) => sourceRows.get(getLineKey(location))).filter(Boolean);
  rows.forEach((row) => row.classList.add("highlighted"));
  if (rows.length) scrollToLine(rows[0]);
  return rows[0];
}
