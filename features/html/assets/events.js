// Decodes and describes work-item events. Work-items, groups and elements are named as in the findings.
/* exported decodeEvent, getMarks, isAccess, formatGroupName, formatItemName, getWaitName, describeEvent */

const KINDS = ["read", "write", "atomic", "wait", "fence", "poll", "sleep", "print", "fault", "end"];

/** Decodes an event. The order of `fields` and the bits of `flags` must match run_view.cpp. */
function decodeEvent(run, fields) {
  const [kind, time, sequence, group, item, site, released, flags, element, loaded, stored, memoryValue,
    fullAccess, fault] = fields;
  return {
    kind: KINDS[kind], time, sequence, group, item, site: run.sites[site], released,
    element, loaded, stored, memoryValue, fullAccess, fault,
    isUninitialized: Boolean(flags & 1), isDelayed: Boolean(flags & 2), isOutOfOrder: Boolean(flags & 4),
    races: Boolean(flags & 8),
  };
}

/** Returns the events that `finding` refers to. */
function getMarks(run, finding) {
  return (finding ? run.findings[finding.key]?.marks ?? [] : []).map(({ local, event, place: element }) => {
    const decoded = decodeEvent(run, event);
    return { ...decoded, local, element: element ?? decoded.element };
  });
}

function isAccess(event) {
  return KINDS.indexOf(event.kind) < KINDS.indexOf("wait");
}

/** Returns "group 3" or "group (1, 2)" for the linear id `group`. */
function formatGroupName(run, group) {
  const coordinates = run.global.map((size, dimension) => {
    const count = Math.ceil(size / run.local[dimension]);
    const coordinate = group % count;
    group = Math.floor(group / count);
    return coordinate;
  });
  return coordinates.length > 1 ? `group (${coordinates.join(", ")})` : `group ${coordinates[0]}`;
}

function formatItemName(coordinates) {
  return coordinates ? `work-item ${coordinates}` : "asynchronous copy";
}

function getWaitName(event) {
  return event.site.name || "barrier";
}

function describeValue(value, isUninitialized) {
  if (value === "?") return "a value that nothing wrote";
  if (!isUninitialized) return value;
  return `${value}, which ${/[({]/.test(value) ? "is not all" : "is not"} initialized`;
}

function describeAccess(event) {
  const { kind, element, loaded, stored, isUninitialized } = event;
  if (event.fault) {
    const verb = kind === "atomic" ? "do an atomic on" : kind;
    return `tries to ${verb} ${element || "memory"}, which is out of bounds`;
  }
  if (kind === "read") return `reads ${element} and gets ${describeValue(loaded, isUninitialized)}`;
  if (kind === "write") return `writes ${stored === "?" ? describeValue(stored) : stored} to ${element}`;
  const actions = [loaded && `finds ${describeValue(loaded, isUninitialized)}`, stored && `stores ${stored}`];
  const callee = event.site.name || "an atomic";
  return `calls ${callee} on ${element}, and ${actions.filter(Boolean).join(" and ")}`;
}

function describeAction(event) {
  if (isAccess(event)) {
    return [describeAccess(event), event.fullAccess && `as part of ${event.fullAccess}`,
      event.isDelayed && "but the store lands only after a later one",
      event.isOutOfOrder &&
        `out of order${event.memoryValue && `: memory holds ${event.memoryValue} at this point`}`,
    ].filter(Boolean).join(", ");
  }
  switch (event.kind) {
    case "wait": return `waits at this ${getWaitName(event)}${event.released ? "" : ", and never goes on"}`;
    case "fence": return "passes a fence";
    case "poll": return "polls, and lets the others run";
    case "sleep": return "spins until what it read changes";
    case "print": return "calls printf";
    case "fault": return `runs into the '${event.fault}' finding${event.element && ` in ${event.element}`}`;
    default: return "ends";
  }
}

function describeEvent(run, event) {
  const lines = event.site?.stack.map(({ line }) => `line ${line}`).join(", called from ");
  const article = event.item ? "" : "an ";
  const subject = `${article}${formatItemName(event.item)} of ${formatGroupName(run, event.group)}`;
  return `${subject} ${describeAction(event)}${lines ? ` (${lines})` : ""}`;
}
