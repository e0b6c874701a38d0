// Timeline layout. Each event gets a column, and the columns between a finding's events are folded until
// those events fit on the screen together.
/* exported assignColumns, chooseFolds */

/**
 * Sets each event's zero-based `column`, and `skippedCount`, the number of its lane's events omitted just
 * before it. Waits that are released together share a column, so a barrier lines up vertically. If `byTime`
 * is set, no other events share a column.
 */
function assignColumns(lanes, byTime) {
  const eventsByTime = new Map();
  for (const lane of lanes) {
    lane.events.forEach((event, index) => {
      event.skippedCount = event.sequence - (index ? lane.events[index - 1].sequence + 1 : 0);
      const time = event.released || event.time;
      if (!eventsByTime.has(time)) eventsByTime.set(time, []);
      eventsByTime.get(time).push({ lane, event });
    });
  }
  const nextFreeColumn = new Map(lanes.map((lane) => [lane, 0]));
  let column = -1;
  for (const [, group] of [...eventsByTime].sort((a, b) => a[0] - b[0])) {
    const minColumns = group.map(({ lane, event }) =>
      nextFreeColumn.get(lane) + (event.skippedCount ? 1 : 0));
    column = Math.max(...minColumns, byTime ? column + 1 : 0);
    for (const { lane, event } of group) {
      event.column = column;
      nextFreeColumn.set(lane, column + 1);
    }
  }
}

/**
 * Returns the inclusive column ranges `{from, to}` to fold, so that the span of `markedColumns` fits in
 * `availableWidth`. The columns nearest to a mark are folded last.
 */
function chooseFolds(markedColumns, widths, foldWidth, availableWidth) {
  const columns = [...new Set(markedColumns)].sort((a, b) => a - b);
  const sumWidths = (from, to) => widths.slice(from, to + 1).reduce((a, b) => a + b, 0);
  if (columns.length < 2 || sumWidths(columns[0], columns.at(-1)) <= availableWidth) return [];
  const folds = columns.slice(1).map((column, index) => ({ from: columns[index] + 1, to: column - 1 }))
    .filter(({ from, to }) => from <= to);
  let spareWidth = availableWidth - columns.reduce((total, column) => total + widths[column], 0) -
    folds.length * foldWidth;
  const unfold = (fold, end, step) => {
    if (fold.from === fold.to || widths[fold[end]] > spareWidth) return false;
    spareWidth -= widths[fold[end]];
    fold[end] += step;
    return true;
  };
  for (let hasMoved = true; hasMoved;) {
    hasMoved = folds.flatMap((fold) => [unfold(fold, "to", -1), unfold(fold, "from", 1)]).includes(true);
  }
  return folds;
}
