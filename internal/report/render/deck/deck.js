"use strict";

const sections = [...document.querySelectorAll("section")];
const page = document.documentElement;
let current = 0;

// The address is "#12", or "#12-notes" while the notes are showing.
function show(index) {
  current = Math.max(0, Math.min(index, sections.length - 1));
  sections.forEach((section, i) => section.classList.toggle("current", i === current));
  history.replaceState(null, "", `#${current + 1}${page.classList.contains("notes") ? "-notes" : ""}`);
}

function followAddress() {
  if (location.hash.endsWith("-notes")) page.classList.add("notes");
  show((parseInt(location.hash.slice(1), 10) || 1) - 1);
}

const answer = () => sections[current].querySelector(".answer");

function forward() {
  if (answer()?.matches(":not(.revealed)")) answer().classList.add("revealed");
  else show(current + 1);
}

function back() {
  if (answer()?.matches(".revealed")) answer().classList.remove("revealed");
  else show(current - 1);
}

function toggleNotes() {
  page.classList.toggle("notes");
  show(current);
}

function toggleFullScreen() {
  if (document.fullscreenElement) document.exitFullscreen();
  else page.requestFullscreen();
}

const actions = {
  arrowright: forward, arrowdown: forward, pagedown: forward, " ": forward,
  arrowleft: back, arrowup: back, pageup: back,
  home: () => show(0),
  end: () => show(sections.length - 1),
  n: toggleNotes,
  f: toggleFullScreen,
};

addEventListener("keydown", event => {
  const action = event.key === " " && event.shiftKey ? back : actions[event.key.toLowerCase()];
  const isForTheBrowser = event.ctrlKey || event.metaKey || event.altKey;
  if (action && !isForTheBrowser) {
    event.preventDefault();
    action();
  }
});
addEventListener("hashchange", followAddress);

// Without this class, as without scripts, all slides and answers show one below the other.
page.classList.add("live");
followAddress();
