"use strict";
const form = document.getElementById("filters");
const tiles = [...document.querySelectorAll(".tile")];
const panelOf = (tile) => document.getElementById(tile.hash.slice(1));
const tileAt = new Map(tiles.map((tile) => [tile.hash, tile]));
const saidOf = new Map();
let current = tiles.find((tile) => panelOf(tile).classList.contains("shown"));

// Only the chosen tile is a tab stop, so that Tab passes a thousand of them in one step.
function choose(tile) {
  panelOf(current).classList.remove("shown");
  current.removeAttribute("aria-current");
  current.tabIndex = -1;
  current = tile;
  panelOf(tile).classList.add("shown");
  tile.setAttribute("aria-current", "true");
  tile.tabIndex = 0;
  document.getElementById("cells").scrollTop = 0;
}

function said(tile) {
  if (!saidOf.has(tile)) {
    const parts = [...panelOf(tile).querySelectorAll(".said")].map((part) => part.textContent);
    saidOf.set(tile, parts.join(" ").toLowerCase());
  }
  return saidOf.get(tile);
}

function filter() {
  const asked = new FormData(form);
  const [verdicts, cause, change] = [asked.getAll("verdict"), asked.get("cause"), asked.get("change")];
  const words = asked.get("words").toLowerCase().split(/\s+/).filter(Boolean);
  for (const tile of tiles) {
    tile.hidden = !(
      verdicts.includes(tile.dataset.verdict) &&
      (!cause || cause === tile.dataset.cause) &&
      (!change || tile.dataset.changes.split(",").includes(change)) &&
      words.every((word) => said(tile).includes(word))
    );
  }
  for (const part of document.querySelectorAll(".grid, .grid tbody tr")) {
    part.hidden = !part.querySelector(".tile:not([hidden])");
  }
  const shown = tiles.filter((tile) => !tile.hidden);
  form.elements.shown.value = `${shown.length} of ${tiles.length} cells.`;
  document.getElementById("cells").hidden = !shown.length;
  if (shown.length && current.hidden) choose(shown[0]);
}

function neighbour(key) {
  const column = (tile) => tile.parentElement.cellIndex;
  const vertical = key === "ArrowUp" || key === "ArrowDown";
  const line = tiles.filter((tile) => !tile.hidden && (!vertical || column(tile) === column(current)));
  const at = line.indexOf(current);
  const to = { ArrowUp: at - 1, ArrowLeft: at - 1, ArrowDown: at + 1, ArrowRight: at + 1, Home: 0, End: line.length - 1 };
  return key in to ? (line[to[key]] ?? current) : null;
}

function open(hash) {
  const tile = tileAt.get(hash);
  if (!tile) return false;
  if (tile.hidden) {
    form.reset();
    filter();
  }
  choose(tile);
  const panel = panelOf(tile);
  panel.focus({ preventScroll: true });
  panel.firstElementChild.scrollIntoView({ block: "nearest" });
  return true;
}

async function copy(button) {
  const command = button.previousElementSibling;
  try {
    await navigator.clipboard.writeText(command.textContent);
    button.textContent = "Copied";
  } catch {
    getSelection().selectAllChildren(command); // A page served over plain HTTP has no clipboard.
    button.textContent = "Selected";
  }
}

document.addEventListener("click", (event) => {
  if (event.target.matches(".command button")) copy(event.target);
  const link = event.target.closest('a[href^="#"]');
  if (link && !(event.ctrlKey || event.metaKey || event.shiftKey) && open(link.hash)) {
    event.preventDefault();
    history.replaceState(null, "", link.hash);
  }
});
document.addEventListener("keydown", (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.key === "Escape" && event.target.closest("article")) current.focus();
  const next = event.target.matches(".tile") && neighbour(event.key);
  if (next) {
    event.preventDefault();
    choose(next);
    next.focus();
  }
});
form.addEventListener("input", filter);
form.addEventListener("submit", (event) => event.preventDefault());
addEventListener("hashchange", () => open(location.hash));

document.body.classList.add("live");
for (const tile of tiles) tile.tabIndex = -1;
if (current) choose(current);
filter();
open(location.hash);
