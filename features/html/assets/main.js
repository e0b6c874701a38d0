// The entry point. Selecting a finding redraws the source, the timeline and the memory for it.
/* global data, runViews, el, setSection, formatCount, createCommandBox, formatLocation, highlightLines */
/* global drawSource, drawTimeline, drawMemory, drawOutcomes */

const STATUS_SUFFIXES = { completed: "", deadlock: "; it never finishes" };
const selection = { finding: undefined, run: undefined, width: 0 };

function toggleTheme() {
  const { style } = document.documentElement;
  const isDark = style.colorScheme === "dark" ||
    (!style.colorScheme && matchMedia("(prefers-color-scheme: dark)").matches);
  style.colorScheme = isDark ? "light" : "dark";
}

function drawHeader() {
  const { notes } = data;
  document.title = `${data.subject}: ${data.summary} - clsim`;
  setSection("header",
    el("div.heading", {}, el("h1", {}, el("code", {}, data.subject), `: ${data.summary}`),
      el("button.secondary", { id: "theme", onclick: toggleTheme }, "light / dark")),
    notes.length && el("ul.caveats.muted", {}, notes.map((note) => el("li", {}, note))),
    data.conclusion && el("pre.conclusion", {}, data.conclusion));
}

function drawFindings() {
  setSection("findings",
    data.findings.map((finding, index) =>
      el(`button.finding.${finding.severity}`, { onclick: () => selectFinding(index) },
        el("span.badge", {}, `${index + 1}`), el("b", {}, `${finding.severity}: ${finding.kind}`),
        el("span.message", {}, finding.message),
        finding.locations.length && el("span.muted.location", {}, formatLocation(finding.locations[0])))),
    data.findingsLeftOut && el("p.muted", {}, `The text report has ${data.findingsLeftOut} more.`));
}

function drawKernels() {
  setSection("kernels", data.kernels.length && [
    el("h2", {}, `The program launched ${formatCount(data.kernels.length, "kernel")}`),
    el("ul", {}, data.kernels.map(([name, launchCount]) => el("li", {}, el("code", {}, name),
      el("span.muted", {}, ` ${formatCount(launchCount, "launch", "launches")}`)))),
  ]);
}

function drawNotes(finding) {
  const createLink = (location) => el("button.secondary", {
    onclick: () => highlightLines([location])?.scrollIntoView({ block: "nearest" }),
  }, formatLocation(location));
  const createNoteItems = (isHelp) => finding.notes.filter((note) => note.help === isHelp)
    .map(({ text, place: location }) => el("li", {}, location?.line && [createLink(location), " "], text));
  setSection("notes", finding && [
    el("h2", {}, "Why it is wrong"),
    el("ul", {}, createNoteItems(false).length ? createNoteItems(false) : el("li", {}, finding.summary)),
    createNoteItems(true).length && [el("h2", {}, "What to do"), el("ul", {}, createNoteItems(true))],
  ]);
}

function describeLaunch({ kernel, global, local, groups, warp, values, status }) {
  const formatSize = (extents) => extents.map((extent) => extent.toLocaleString("en")).join(" × ");
  const itemNoun = global.every((extent) => extent === 1) ? "work-item" : "work-items";
  return [el("code", {}, kernel),
    `: ${formatSize(global)} ${itemNoun} in ${formatCount(groups, "group")} of ${formatSize(local)}`,
    warp > 1 && `, in warps of ${warp}`, values.length && `, with ${values.join(", ")}`,
    STATUS_SUFFIXES[status] ?? "; it was stopped"];
}

function drawLaunch(run, runView) {
  setSection("launch", run && [
    el("h2", {}, run.title ? `${runView ? "Drawn below" : "Not drawn"}: ${run.title}` : "The launch"),
    el("div", {}, runView ? describeLaunch(runView)
      : "It would exceed the page's size limit, or it uses memory that cannot be copied for a rerun."),
    createCommandBox(run.command, run.title || "this launch"),
  ]);
}

function render(findingIndex, runIndex) {
  Object.assign(selection, { finding: findingIndex, run: runIndex, width: innerWidth });
  const finding = data.findings[findingIndex];
  const runView = runViews[runIndex];
  const buttons = document.querySelectorAll(".finding");
  buttons.forEach((button, index) => button.setAttribute("aria-pressed", index === findingIndex));
  drawNotes(finding);
  drawLaunch(data.runs[runIndex], runView);
  drawOutcomes(data.runs[runIndex]?.outcome, selectRun);
  setSection("printed", runView?.printed &&
    [el("h2", {}, "printf"), el("pre.scroller", { tabIndex: 0 }, runView.printed)]);
  if (runView) {
    drawMemory(runView, finding);
    drawTimeline(runView, finding);
  } else {
    ["timeline", "memory"].forEach((id) => setSection(id));
  }
  drawSource(finding, runView?.declaration ?? data.start, (index) => {
    selectFinding(index);
    buttons[index].focus();
  });
}

function selectFinding(index) {
  render(index, data.findings[index].run);
}

function selectRun(run) {
  render(data.findings.findIndex((finding) => finding.run === run), run);
}

drawHeader();
drawFindings();
drawKernels();
if (data.findings.length) selectFinding(0);
else selectRun(0);
// The timeline's folds depend on the window width.
addEventListener("resize", () => innerWidth !== selection.width && render(selection.finding, selection.run));
