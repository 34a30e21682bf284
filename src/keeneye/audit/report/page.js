// The controls and the panels. All text is set as text, since names come from users' files.

const byId = (id) => document.getElementById(id);
const summary = data.summary;
const TOOLS = { inspect: "inspects", start: "sets A", goal: "sets B" };
const UNMARKED = { spot: null, expectation: null }; // the indices of the one that is picked out
const MOST_BLIND_SPOTS = 100;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function swatch({ color, label }) {
  const square = element("span", { className: "swatch" });
  square.style.background = Array.isArray(color) ? `rgb(${color})` : color;
  return element("span", {}, square, label);
}

function explained(label) {
  const term = Object.keys(HELP).find((each) => label.toLowerCase().includes(each));
  return term ? element("details", {}, element("summary", {}, label), HELP[term]) : label;
}

function fillTable(id, heads, rows, labelled = explained) {
  const line = ([label, ...cells], tag) => element("tr", {}, element("th", {}, labelled(label)), ...cells.map((cell) => element(tag, {}, cell)));
  byId(id).replaceChildren(...(rows.length ? [line(["", ...heads], "th"), ...rows.map((row) => line(row, "td"))] : []));
}

// What is first shown: a broken expectation, or else a place in plain view at some distance.
function firstChoice() {
  const broken = data.verdicts.find((_, index) => !summary.expectations[index].passed);
  const { stimulus } = data.readings[0];
  const row = stimulus.reduce((best, each, at) => (Math.abs(each - 80) < Math.abs(stimulus[best] - 80) ? at : best), 0);
  return broken ?? { row, stance: 0 };
}

const opening = firstChoice();
const defaults = {
  layer: "alert",
  stance: opening.stance,
  storey: data.storeys[opening.row],
  tool: "inspect",
  chosen: opening.row,
  ...UNMARKED,
  start: data.start,
  goal: data.goal ?? farthestFrom(data.start),
  showsRoutes: true,
};
const state = { ...defaults, routes: {} };
const map = new LevelMap(byId("map"), state);
let pictured = Promise.resolve(); // Pictures are drawn in the order they were asked for.

function update(changes) {
  const moved = (...keys) => keys.some((key) => key in changes);
  if (moved("stance") && changes.stance !== state.stance) state.spot = null; // Each stance has its own.
  Object.assign(state, changes);
  if (moved("stance", "start", "goal")) showRoutes();
  if (moved("stance")) showBlindSpots();
  if (moved("stance", "chosen")) showPlace();
  if (moved("stance", "layer", "storey", "spot", "expectation")) map.recolor();
  for (const key of ["stance", "storey", "tool", "spot", "expectation"]) {
    for (const button of byId(key).querySelectorAll("button")) button.setAttribute("aria-pressed", button.value === `${state[key]}`);
  }
  byId("layer").value = state.layer;
  byId("shows-routes").checked = state.showsRoutes;
  for (const legend of byId("legends").children) legend.classList.toggle("shown", legend.dataset.layer === state.layer);
  map.draw();
}

function goTo(row, changes) {
  update({ chosen: row, storey: data.storeys[row], ...UNMARKED, ...changes });
  map.bringIntoView(feetOf(row));
}

// On a small screen the panel is under the map, so a bar repeats the latest answer.
function answer(section) {
  byId("answer-title").textContent = section.querySelector("h2").textContent;
  byId("answer-text").textContent = section.querySelector(".outcome").textContent;
  byId("answer-more").onclick = () => section.scrollIntoView();
}

// Brings an answer into view within the panel, if that is beside the map.
function reveal(section) {
  const panel = section.parentElement, top = section.getBoundingClientRect().top - panel.getBoundingClientRect().top;
  if (top < 0 || top + Math.min(section.offsetHeight, 300) > panel.clientHeight) panel.scrollTop += top;
  answer(section);
}

// A large level's page keeps only some of its pictures. Another guard's would mislead.
function nearestPictured(row, stance) {
  const guards = data.readings[stance].guard;
  let best = row, least = data.patches[2 * row + stance] === LEFT_OUT ? Infinity : 0;
  for (let other = 0; other < PLACES && least; other++) {
    const isSameGuard = guards[other] === guards[row];
    if (isSameGuard && typeof data.patches[2 * other + stance] === "string" && metresBetween(row, other) < least) {
      [best, least] = [other, metresBetween(row, other)];
    }
  }
  return best;
}

function showPlace() {
  const row = state.chosen, stance = stanceAt(state.stance, row), readings = data.readings[stance];
  byId("place-title").textContent = `${capitalised(STANCES[stance])} at ${pointText(feetOf(row))}`;
  byId("verdict").textContent = (stance === state.stance ? "" : "There is no room to stand. ") + outcomeText(stance, row);
  answer(byId("place-section"));
  const reacting = reactionsAt(stance, row).filter((each) => each.soonest[CURIOUS] < Infinity);
  const times = reacting.map((each) => [nameOf(each.guard), ...LEVELS.map((_, level) => rangeText(each, level))]);
  fillTable("reactions", LEVELS.map((each) => `${each} in`), times, (name) => name);

  // Down to the rays, a column is of the one guard that it names.
  const seen = (flag) => (flag ? "seen" : "unseen");
  const facts = {
    "Pictured guard": (each) => nameOf(each.guard[row]),
    "Curious in": (_, own) => (own ? rangeText(own, CURIOUS) : "never"),
    "Alert in": (_, own) => (own ? rangeText(own, ALERT) : "never"),
    "Stimulus, at most": (each) => `${each.stimulus[row]}`,
    "Pixels changed, covered": (each) => `${each.pixels[row]}, ${each.covered[row]}`,
    "Share of the round seen": (_, own) => `${own?.percent ?? 0}%`,
    "By one ray, of any guard": (each) => seen(each.one_ray[row]),
    "By eight rays, of any guard": (each) => seen(each.eight_rays[row]),
  };
  const own = data.readings.map((each, index) => reactionsAt(index, row).find(({ guard }) => guard === each.guard[row]));
  const cells = (fact) => data.readings.map((each, index) => (each.fits[row] ? fact(each, own[index]) : "no room"));
  fillTable("facts", STANCES, Object.entries(facts).map(([label, fact]) => [label, ...cells(fact)]));

  const shown = nearestPictured(row, stance), guard = readings.guard[shown];
  pictured = pictured.then(async () => {
    const thumbnail = await thumbnailOf(shown, stance, byId("brighten").checked);
    drawThumbnail(thumbnail, readings.aim.slice(2 * shown, 2 * shown + 2), byId("view"), byId("marks"));
    const [width, height] = data.guards[guard].size, reduced = thumbnail.view.width < width ? ", reduced" : "";
    const shaded = data.unlit ? ", shaded here to show its form" : "";
    const without = data.patches[2 * row + stance] === LEFT_OUT ? ", without the figure, for which the page had no room" : "";
    const elsewhere = shown === row ? without : `, of the nearest place that has a picture, ${metres(metresBetween(row, shown))} m off`;
    byId("view-caption").textContent = `The view of ${nameOf(guard)}, ${width} \u00d7 ${height} pixels${reduced}${shaded}${elsewhere}`;
    byId("marks-caption").replaceChildren(...Object.values(MARKS).map(swatch));
  });
}

function showRoutes() {
  const routes = (state.routes = routesBetween(state.stance, state.start, state.goal));
  const ends = `${pointText(feetOf(state.start))} to ${pointText(feetOf(state.goal))}`;
  byId("route-outcome").textContent = routesText(routes);
  byId("route-note").textContent =
    `From ${ends}, ${STANCES[state.stance]}, at ${PACE} m/s. Outcomes are estimates: each guard's view is averaged over its round, ` +
    `and motion and footsteps are left out. To move an end, choose "sets A" or "sets B" and click.`;
  const facts = {
    "Highest alarm": (route) => LEVELS[route.level] ?? "none",
    "Of which guard": (route) => (route.level < 0 ? "" : nameOf(route.guard)),
    "Raised at": (route) => (route.level < 0 ? "" : pointText(feetOf(route.place).slice(0, 2))),
    Length: (route) => `${metres(route.metres)} m`,
    "Of that, where a guard can notice": (route) => `${metres(route.noticed)} m`,
    Exposure: (route) => route.exposure.toFixed(2),
    "One-way drops": (route) => `${route.drops}`,
  };
  const rows = routes.safest ? Object.entries(facts).map(([label, fact]) => [label, fact(routes.safest), fact(routes.shortest)]) : [];
  fillTable("route", ["safest", "shortest"], rows);
}

function showBlindSpots() {
  const spots = summary.stances[STANCES[state.stance]].blind_spots;
  const buttons = spots.slice(0, MOST_BLIND_SPOTS).map(({ place, storey, box }, spot) => {
    const sides = [0, 1].map((axis) => metres(box[1][axis] - box[0][axis])).join(" \u00d7 ");
    const onclick = () => {
      goTo(place, { layer: "blind", spot });
      map.frame(box);
      byId("map").scrollIntoView({ block: "nearest" });
    };
    const where = element("p", { className: "faint" }, `within ${sides} m${summary.storeys.length > 1 ? `, storey ${storey}` : ""}`);
    return element("button", { value: spot, onclick }, `#${spot + 1}: ${metres(data.spots[state.stance][spot].area)} m\u00b2`, where);
  });
  const more = spots.length > buttons.length ? `audit.json lists all ${spots.length}.` : spots.length ? "" : "None is as large as a square metre.";
  byId("spot-title").textContent = `${counted(spots.length, "blind spot")}, ${STANCES[state.stance]}`;
  byId("spot").replaceChildren(...buttons, element("p", { className: "faint" }, more));
}

// All the legends lie in one cell, so that the map keeps its size when the layer changes.
function showLegends() {
  const cramped = data.readings[0].fits.includes(0) ? [NO_ROOM] : [];
  for (const [layer, { meaning, key }] of Object.entries(LAYERS)) {
    const legend = element("div", {}, element("div", { className: "key" }, ...[...key, ...cramped].map(swatch)), element("p", { className: "faint" }, meaning));
    legend.dataset.layer = layer;
    byId("legends").append(legend);
  }
  byId("key-drop").hidden = !data.drops.length;
  byId("key-thing").hidden = !data.things.length;
  byId("key-expectation").hidden = !data.verdicts.length;
}

function showTotals() {
  const areas = { "Never noticed": (each) => each.blind_m2, "A guard can be alert": (each) => each.alert_m2 };
  for (const [rule, name] of [["one_ray", "one ray"], ["eight_rays", "eight rays"]]) {
    areas[`Seen by ${name}, not by pixels`] = (each) => each[rule].rays_only_m2;
    areas[`Seen by pixels, not by ${name}`] = (each) => each[rule].pixels_only_m2;
  }
  const shares = (area) => Object.values(summary.stances).map((each) => `${((100 * area(each)) / (each.area_m2 || 1)).toFixed(1)}%`);
  fillTable("totals", STANCES, Object.entries(areas).map(([label, area]) => [label, ...shares(area)]));
  byId("about").textContent =
    `${counted(PLACES, "place")} ${summary.spacing_m} m apart, over ${Math.round(summary.area_m2).toLocaleString("en")} m\u00b2. ` +
    `${counted(summary.guards.length, "guard")}${summary.posted ? ", posted by the audit" : ""}.` +
    (data.part && ` ${data.part}`) +
    (data.unlit ? " The level has no lights, so nothing is in shadow." : "");
}

function showExpectations() {
  byId("expectations-section").hidden = !data.verdicts.length;
  const buttons = data.verdicts.map(({ row, stance }, expectation) => {
    const { name, passed, text } = summary.expectations[expectation];
    const onclick = () => {
      goTo(row, { stance, expectation });
      byId("map").scrollIntoView({ block: "nearest" });
    };
    const title = element("b", {}, `${passed ? "Passed" : "Failed"}: ${name}`);
    return element("button", { className: passed ? "pass" : "fail", value: expectation, onclick }, title, element("p", { className: "faint" }, text));
  });
  const failed = (button) => button.className === "fail";
  const failures = buttons.filter(failed).length;
  byId("expectation-title").textContent = `${counted(buttons.length, "expectation")}, ${failures ? `${failures} failed` : "none failed"}`;
  byId("expectation").replaceChildren(...buttons.sort((a, b) => failed(b) - failed(a)));
}

function addControls() {
  const offer = (key, choices) =>
    byId(key).append(...choices.map(([value, label, title = ""]) => element("button", { value, title, onclick: () => update({ [key]: value }) }, label)));
  offer("stance", STANCES.map((name, index) => [index, name]));
  offer("storey", summary.storeys.map((each, index) => [index, `storey ${index + 1}`, `Floors from ${metres(each.lowest_m)} to ${metres(each.highest_m)} m`]));
  offer("tool", Object.entries(TOOLS));
  byId("storey").hidden = summary.storeys.length < 2;
  byId("layer").append(...Object.entries(LAYERS).map(([value, { title }]) => element("option", { value }, title)));
  byId("layer").onchange = (event) => update({ layer: event.target.value });
  byId("shows-routes").onchange = (event) => update({ showsRoutes: event.target.checked });
  byId("brighten").onchange = showPlace;
  byId("zoom-in").onclick = () => map.zoom(1.5);
  byId("zoom-out").onclick = () => map.zoom(1 / 1.5);
  byId("zoom-fit").onclick = () => map.fit();
}

function use(place) {
  const isInspecting = state.tool === "inspect";
  if (isInspecting) update({ chosen: place, ...UNMARKED });
  else update({ [state.tool]: place, tool: state.tool === "start" ? "goal" : "inspect", showsRoutes: true });
  reveal(byId(isInspecting ? "place-section" : "route-section"));
}

function step(way) {
  const place = map.placeToward(state.chosen, way);
  if (place === null) return;
  goTo(place);
  reveal(byId("place-section"));
}

function tipText(place) {
  const readings = data.readings[state.stance], { key, classOf } = LAYERS[state.layer];
  return `${pointText(feetOf(place))}\n${(readings.fits[place] ? key[classOf(readings, place)] : NO_ROOM).label}`;
}

addControls();
showTotals();
showLegends();
showExpectations();
map.resize();
new ResizeObserver(() => map.resize()).observe(map.canvas);
listenToPointers(map, use);
listenToHover(map, byId("tip"), tipText);
listenToKeys(map.canvas, step, () => state.chosen < PLACES && use(state.chosen));
keepAddress(state, map, (given, view) => {
  update({ ...defaults, ...given });
  if (view) map.view = view;
  else map.fit();
});
