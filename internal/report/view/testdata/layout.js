// Returns what is wrong with the layout of the page in a frame.
function layoutFaults(frame) {
  const page = frame.contentDocument, faults = [];
  const fault = (what, element) => faults.push(`${frame.width}px: ${what}: ${element.textContent.trim().slice(0, 60)}`);
  const overlap = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1 && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 3;

  if (page.documentElement.scrollWidth > frame.width) fault("the page scrolls sideways", page.querySelector("h1"));
  if (page.querySelector("[src], link, script")) fault("the page is not self-contained", page.querySelector("h1"));
  if (!page.querySelector("svg, .facts")) fault("no plot", page.querySelector("h1"));
  for (const box of page.querySelectorAll(".scroll, pre, .run, .what, .facts > *")) {
    if (box.scrollWidth > box.clientWidth + 1) fault("cut off", box);
  }
  for (const svg of page.querySelectorAll("svg")) {
    const outer = svg.getBoundingClientRect(), labels = [...svg.querySelectorAll("text")];
    if (!svg.querySelector("title")?.textContent) fault("plot without a title", svg);
    labels.forEach((label, i) => {
      const box = label.getBoundingClientRect();
      if (box.left < outer.left - 1 || box.right > outer.right + 1 || box.top < outer.top - 1 || box.bottom > outer.bottom + 1) fault("clipped label", label);
      if (Math.min(box.width, box.height) < 11 && label.textContent.length > 2) fault("tiny label", label);
      if (labels.slice(i + 1).some(other => overlap(box, other.getBoundingClientRect()))) fault("overlapping label", label);
    });
  }
  for (const link of page.querySelectorAll("a")) {
    if (!page.querySelector(link.getAttribute("href"))) fault("link that leads nowhere", link);
  }
  for (const runs of page.querySelectorAll(".runs")) checkRuns(runs, frame.width < 600, fault);
  return faults;
}

// Checks how the runs of one finding are placed, and that their lanes match.
function checkRuns(runs, isPhone, fault) {
  const view = runs.ownerDocument.defaultView;
  const [first, second] = [...runs.children].map(run => run.getBoundingClientRect());
  if (second && isPhone && second.top < first.bottom) fault("runs are not stacked", runs);
  if (second && !isPhone && (second.top !== first.top || second.left < first.right)) fault("runs are not side by side", runs);

  const lanes = new Map();
  for (const dot of runs.querySelectorAll(".events b")) {
    const left = dot.getBoundingClientRect().left - dot.closest(".run").getBoundingClientRect().left;
    const lane = {left, colour: view.getComputedStyle(dot).backgroundColor};
    const known = lanes.get(dot.textContent) ?? lane;
    if (Math.abs(known.left - lane.left) > 1 || known.colour !== lane.colour) fault("a lane changes place or colour", dot);
    lanes.set(dot.textContent, known);
  }
  for (const text of runs.querySelectorAll(".what")) {
    if (text.clientWidth < 200) fault("no room for the source", text);
  }
  for (const cell of runs.querySelectorAll(".below-waiting")) {
    if (parseFloat(view.getComputedStyle(cell, "::after").width) < 10) fault("a wait does not show", cell.closest("li"));
  }
}

onload = () => {
  const faults = [...document.querySelectorAll("iframe")].flatMap(layoutFaults);
  document.body.textContent = faults.length ? faults.join("\n") : "layout is sound";
};
