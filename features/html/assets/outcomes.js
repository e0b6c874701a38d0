// Draws the outcomes of a search side by side.
/* global data, runViews, el, setSection, formatCount, createCommandBox */
/* exported drawOutcomes */

/** `selectedIndex` is the outcome that the page draws. `selectRun` switches to another run. */
function drawOutcomes(selectedIndex, selectRun) {
  const { total, columns, rows, differing } = data.outcomes;
  if (total < 2) return;
  const formatName = (index) => `outcome ${index + 1}`;
  const createRow = (name, values) => el("tr", {}, el("th", { scope: "row" }, name),
    values.map((value) => el(value === values[0] ? "td" : "td.other", {}, value)));
  const createRowIfDifferent = (name, key) => new Set(columns.map((column) => column[key])).size > 1 &&
    createRow(name, columns.map((column) => column[key]));
  const createItem = ({ count, run }, index) => el(
    index === selectedIndex ? "li.outcome.drawn" : "li.outcome", {},
    el("div.heading", {}, el("b", {}, formatName(index)),
      el("span.muted", {}, formatCount(count, "schedule")),
      runViews[run] && el("button.secondary.draw", {
        "aria-pressed": index === selectedIndex, "aria-label": `Draw ${formatName(index)}`,
        onclick: () => {
          selectRun(run);
          document.querySelectorAll(".outcome")[index].querySelector(".draw").focus();
        },
      }, index === selectedIndex ? "drawn" : "draw")),
    createCommandBox(data.runs[run].command, formatName(index)));
  const subject = total > columns.length ? `the first ${columns.length}` : "they";
  setSection("outcomes",
    el("h2", {}, `One launch, ${formatCount(total, "outcome")}`),
    el("div.scroller", { tabIndex: 0, role: "group", "aria-label": "Differences" }, el("table", {},
      el("tr", {}, el("td", {}),
        columns.map((_, index) =>
          el(index === selectedIndex ? "th.drawn" : "th", { scope: "col" }, formatName(index)))),
      rows.map(([name, ...values]) => createRow(name, values)),
      createRowIfDifferent("printf", "printed"), createRowIfDifferent("ending", "status"))),
    el("div.caption.muted", {}, rows.length < differing && `${rows.length} of `,
      `${formatCount(differing, "value")} on which ${subject} disagree. Bold ones are not outcome 1's.`),
    el("ul.outcomes", {}, columns.map(createItem)));
}
