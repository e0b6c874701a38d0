// Draws a 2D buffer as an image. Also defines the cell problems and colors that memory.js shares.
/* global el, formatCount, ARROW_DIRECTIONS */
/* exported PROBLEMS, getProblems, getGroupHue, drawPicture */

// In order of priority. The bits must match run_view.cpp.
const PROBLEMS = [
  { bit: 4, name: "differs", symbol: "≠", label: "differs from the device", rgb: [190, 60, 220] },
  { bit: 2, name: "raced", symbol: "!", label: "raced on", rgb: [230, 50, 50] },
  { bit: 8, name: "uninitialized-read", symbol: "?", label: "read while uninitialized", rgb: [240, 160, 0] },
  { bit: 1, name: "uninitialized", symbol: "", label: "left uninitialized", rgb: [240, 160, 0] },
];

const getProblems = (flags) => PROBLEMS.filter((problem) => flags & problem.bit);
const getGroupHue = (group) => (group * 137.5 + 210) % 360;

function getPixelColor(picture, pixel, byGroup) {
  const [problem] = getProblems(picture.flags[pixel]);
  const shade = picture.shades[pixel];
  if (byGroup && picture.writers[pixel] !== null) {
    return `hsl(${getGroupHue(picture.writers[pixel])} 70% ${30 + shade / 6}%)`;
  }
  return `rgb(${!byGroup && problem ? problem.rgb : [shade, shade, shade]})`;
}

function describePicture({ range, part, step, flags }) {
  const counts = PROBLEMS.map(({ bit, label }) => [flags.filter((value) => value & bit).length, label])
    .filter(([count]) => count).map(([count, label]) => `${formatCount(count, "pixel")} ${label}`);
  const shades = range &&
    (range[0] === range[1] ? `gray is ${range[0]}` : `black is ${range[0]}, white is ${range[1]}`);
  return [shades && `${shades}${part && ` in ${part}`}`, step > 1 && `one element in ${step} × ${step}`,
    ...counts].filter(Boolean).join("; ");
}

/** `onSelect` is called with the selected element's index and its pixel's flags. */
function drawPicture(memory, byGroup, onSelect) {
  const { picture, rowLength } = memory;
  const { width, height, step } = picture;
  const caption = describePicture(picture);
  const canvas = el("canvas", {
    width, height, tabIndex: 0, role: "application",
    "aria-label": `${memory.name}: ${caption}. The arrow keys choose a pixel.`,
  });
  const context = canvas.getContext("2d");
  picture.shades.forEach((_, pixel) => {
    context.fillStyle = getPixelColor(picture, pixel, byGroup);
    context.fillRect(pixel % width, Math.floor(pixel / width), 1, 1);
  });

  // Downsampling could hide a single flagged element, so the marker starts on the first one.
  const marker = el("div.marker", {});
  const { index } = memory.cells.find((cell) => cell.flags && !cell.isPixel) ?? { index: 0 };
  let cursor = [index % rowLength, Math.floor(index / rowLength)]
    .map((coordinate) => Math.floor(coordinate / step));
  const moveTo = (x, y) => {
    cursor = [Math.max(Math.min(x, width - 1), 0), Math.max(Math.min(y, height - 1), 0)];
    marker.style.left = `${100 * (cursor[0] + 0.5) / width}%`;
    marker.style.top = `${100 * (cursor[1] + 0.5) / height}%`;
  };
  const selectPixel = (x, y) => {
    moveTo(x, y);
    marker.hidden = false;
    onSelect((cursor[1] * rowLength + cursor[0]) * step, picture.flags[cursor[1] * width + cursor[0]]);
  };
  moveTo(...cursor);
  marker.hidden = !memory.cells.some((cell) => cell.flags);
  canvas.onclick = ({ offsetX, offsetY }) => selectPixel(Math.floor(offsetX * width / canvas.clientWidth),
    Math.floor(offsetY * height / canvas.clientHeight));
  canvas.onkeydown = (event) => {
    const move = { ...ARROW_DIRECTIONS, Enter: [0, 0], " ": [0, 0] }[event.key];
    if (!move) return;
    event.preventDefault();
    selectPixel(...cursor.map((coordinate, axis) => coordinate + move[axis] * (event.shiftKey ? 8 : 1)));
  };
  const getDisplaySize = (extent) => Math.max(256 * extent / Math.max(width, height), 16);
  canvas.style.cssText = `width: ${getDisplaySize(width)}px; height: ${getDisplaySize(height)}px`;
  return el("figure", {}, el("div.frame", {}, canvas, marker), el("figcaption.muted", {}, caption));
}
