// Keeps the view in the address, after its "#". It holds only numbers and the page's own words.
// Places are given by position, so that a link still works after the level is audited again.

function addressOf(state, map) {
  const listed = (numbers) => numbers.map((each) => +each.toFixed(3)).join(",");
  const parts = {
    layer: state.layer,
    stance: STANCES[state.stance],
    storey: state.storey + 1,
    place: listed(feetOf(state.chosen)),
    a: listed(feetOf(state.start)),
    b: listed(feetOf(state.goal)),
    routes: state.showsRoutes ? null : "hidden",
    spot: state.spot === null ? null : state.spot + 1,
    expectation: state.expectation === null ? null : state.expectation + 1,
    view: map.isFitted ? null : listed(map.view),
  };
  return `#${Object.entries(parts).filter(([, value]) => value !== null).map((pair) => pair.join("=")).join("&")}`;
}

// The state that an address gives, and the map's view or null. What makes no sense is left out.
function stateIn(address) {
  const given = new URLSearchParams(address.slice(1));
  const triple = (key) => {
    const numbers = (given.get(key) ?? "").split(",").map(parseFloat);
    return numbers.length === 3 && numbers.every((each) => Math.abs(each) < 1e9) ? numbers : null;
  };
  const index = (key, list) => (list[given.get(key) - 1] ? given.get(key) - 1 : null);
  const nearest = (point, rows) => {
    let best = null, least = Infinity;
    for (let row = 0; point && row < rows; row++) {
      const gap = Math.hypot(...feetOf(row).map((each, axis) => each - point[axis]));
      if (gap < least) [best, least] = [row, gap];
    }
    return best;
  };
  const stance = STANCES.includes(given.get("stance")) ? STANCES.indexOf(given.get("stance")) : null;
  const chosen = nearest(triple("place"), data.storeys.length), view = triple("view");
  const state = {
    layer: Object.hasOwn(LAYERS, given.get("layer")) ? given.get("layer") : null,
    stance,
    storey: index("storey", data.summary.storeys) ?? data.storeys[chosen] ?? null,
    chosen,
    start: nearest(triple("a"), PLACES),
    goal: nearest(triple("b"), PLACES),
    showsRoutes: given.get("routes") !== "hidden",
    spot: index("spot", data.spots[stance] ?? []),
    expectation: index("expectation", data.verdicts),
  };
  return [Object.fromEntries(Object.entries(state).filter(([, value]) => value !== null)), view?.[2] > 0 ? view : null];
}

// Calls `show(state, view)` now and whenever the address is edited, and writes it after each change.
function keepAddress(state, map, show) {
  let timer;
  (window.onhashchange = () => show(...stateIn(location.hash)))();
  map.afterDrawing.push(() => {
    clearTimeout(timer); // Browsers limit how often it may be replaced.
    timer = setTimeout(() => history.replaceState(null, "", addressOf(state, map)), 100);
  });
}
