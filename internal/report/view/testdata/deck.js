// Returns what is wrong with the slide that a frame shows.
function slideFaults(frame) {
  const page = frame.contentDocument, slide = page.querySelector(".current .slide"), faults = [];
  const fault = what => faults.push(`slide ${slide.parentElement.id} (${slide.querySelector("h1").textContent}): ${what}`);
  const isOutside = (inner, outer) =>
    inner.left < outer.left - 1 || inner.right > outer.right + 1 || inner.top < outer.top - 1 || inner.bottom > outer.bottom + 1;

  if (isOutside(slide.getBoundingClientRect(), {left: 0, top: 0, right: 1280, bottom: 720})) fault("it is larger than the screen");
  const content = slide.querySelector(".content");
  if (!content.textContent.trim()) fault("it is empty");
  for (const element of content.querySelectorAll("p, li, pre, table, figcaption, svg")) {
    const isCut = element.matches("pre") && element.scrollWidth > element.clientWidth + 1;
    if (isCut || isOutside(element.getBoundingClientRect(), content.getBoundingClientRect())) fault(`a ${element.localName} overflows`);
  }
  for (const text of content.querySelectorAll("p, li, pre, td")) {
    if (parseFloat(frame.contentWindow.getComputedStyle(text).fontSize) < 20) fault("the text is too small to project");
  }
  for (const label of content.querySelectorAll("svg text")) {
    const box = label.getBoundingClientRect();
    if (label.textContent.length > 2 && Math.min(box.width, box.height) < 16) fault("a label is too small to project");
  }
  return [...new Set(faults)];
}

function press(frame, key, more) {
  frame.contentDocument.body.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true, ...more}));
}

const isVisible = element => element.checkVisibility({visibilityProperty: true});

// Goes through a deck as a speaker would.
function walk(frame) {
  const faults = [], sections = [...frame.contentDocument.querySelectorAll("section")];
  if (frame.contentDocument.querySelector("[src], link")) faults.push("the deck is not self-contained");
  press(frame, "Home");
  for (const section of sections) {
    const shown = sections.filter(isVisible);
    if (shown.length !== 1 || shown[0] !== section || frame.contentWindow.location.hash !== `#${section.id}`) {
      return [...faults, `the right arrow does not lead to slide ${section.id}`];
    }
    const answer = section.querySelector(".answer > *");
    if (answer) {
      if (isVisible(answer)) faults.push(`slide ${section.id} gives its answer away`);
      press(frame, "ArrowRight");
      if (!isVisible(answer)) faults.push(`slide ${section.id} does not reveal its answer`);
    }
    faults.push(...slideFaults(frame));
    press(frame, "ArrowRight");
  }
  return faults;
}

// The frame was opened at slide 3.
function keyFaults(frame) {
  const faults = [], page = frame.contentDocument, last = page.querySelectorAll("section").length;
  const expect = (what, hash, hasNotes = false) => {
    const section = page.querySelector(".current");
    const isRight = frame.contentWindow.location.hash === hash && section.id === String(parseInt(hash.slice(1), 10));
    if (!isRight || isVisible(section.querySelector("aside")) !== hasNotes) faults.push(`${what} does not lead to ${hash}`);
  };
  expect("the address", "#3");
  for (const [key, hash, more] of [
    ["ArrowLeft", "#2"], ["Home", "#1"], ["ArrowUp", "#1"], [" ", "#2"], ["PageDown", "#3"],
    [" ", "#2", {shiftKey: true}], ["ArrowLeft", "#2", {altKey: true}], ["End", `#${last}`], ["ArrowDown", `#${last}`],
    ["n", `#${last}-notes`], ["Home", "#1-notes"], ["N", "#1"],
  ]) {
    press(frame, key, more);
    expect(`the key "${key}"`, hash, hash.endsWith("-notes"));
  }
  // A browser grants the full screen only to a real key, so the request is all that can be seen.
  let hasAskedForFullScreen = false;
  page.documentElement.requestFullscreen = () => hasAskedForFullScreen = true;
  press(frame, "f");
  if (!hasAskedForFullScreen) faults.push('the key "f" does not ask for the full screen');
  return faults;
}

onload = () => {
  const frames = [...document.querySelectorAll("iframe")];
  const faults = frames.flatMap(frame => [...keyFaults(frame), ...walk(frame)].map(fault => `${frame.name}: ${fault}`));
  document.body.textContent = faults.length ? faults.join("\n") : "the decks are sound";
};
