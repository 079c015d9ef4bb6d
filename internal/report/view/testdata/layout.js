// Returns what is wrong with the layout of the page in a frame.
function layoutFaults(frame) {
  const page = frame.contentDocument, faults = [];
  const fault = (what, element) => faults.push(`${frame.width}px: ${what}: ${element.textContent.trim().slice(0, 60)}`);
  const overlap = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1 && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 3;

  if (page.documentElement.scrollWidth > frame.width) fault("the page scrolls sideways", page.querySelector("h1"));
  if (page.querySelector("[src], link, script")) fault("the page is not self-contained", page.querySelector("h1"));
  if (!page.querySelector("svg")) fault("no plot", page.querySelector("h1"));
  for (const box of page.querySelectorAll(".scroll, pre")) {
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
  return faults;
}

onload = () => {
  const faults = [...document.querySelectorAll("iframe")].flatMap(layoutFaults);
  document.body.textContent = faults.length ? faults.join("\n") : "layout is sound";
};
