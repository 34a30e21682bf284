// The mouse, fingers and keys on the map.

const SLOP = 6; // pixels that a press may move and still be a click
const WHEEL_RATE = 0.0018; // of zooming, for each pixel of scrolling
const WAYS = { ArrowRight: [1, 0], ArrowLeft: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

const pointOf = (event) => [event.offsetX, event.offsetY];

// One pointer pans, and two also zoom. A press that does neither calls `use(place)`.
function listenToPointers(map, use) {
  const canvas = map.canvas, held = new Map();
  let isClick = false;
  const grip = () => {
    const [a, b = a] = held.values();
    return { middle: [(a[0] + b[0]) / 2, (a[1] + b[1]) / 2], gap: Math.hypot(a[0] - b[0], a[1] - b[1]) };
  };
  canvas.onpointerdown = (event) => {
    if (event.button > 1) return;
    held.set(event.pointerId, pointOf(event));
    isClick = held.size === 1 && event.button === 0;
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    const last = held.get(event.pointerId), [x, y] = pointOf(event);
    if (!last || (isClick &&= Math.hypot(x - last[0], y - last[1]) <= SLOP)) return;
    const before = grip();
    held.set(event.pointerId, [x, y]);
    const { middle, gap } = grip();
    map.zoom(gap && before.gap ? gap / before.gap : 1, before.middle, middle.map((each, axis) => each - before.middle[axis]));
  };
  canvas.onpointercancel = (event) => held.delete(event.pointerId);
  canvas.onpointerup = (event) => {
    const place = held.delete(event.pointerId) && isClick ? map.placeAt(map.inLevel(pointOf(event))) : null;
    if (place !== null) use(place);
  };
  canvas.onwheel = (event) => {
    event.preventDefault();
    const unit = [1, 33, canvas.clientHeight][event.deltaMode]; // pixels, lines or pages
    const rate = WHEEL_RATE * (event.ctrlKey ? 5 : 1); // A pinch on a touchpad comes as Ctrl and the wheel.
    map.zoom(Math.exp(Math.min(Math.max(-event.deltaY * unit * rate, -1), 1)), pointOf(event), [-event.deltaX * unit, 0]);
  };
}

// Shows `textOf(place)` beside the mouse, and again whenever the map changes under it.
function listenToHover(map, tip, textOf) {
  const canvas = map.canvas;
  let mouse = null;
  const show = () => {
    const place = mouse && map.placeAt(map.inLevel(mouse));
    if ((tip.hidden = place === null)) return;
    tip.textContent = textOf(place);
    const [left, top] = [tip.offsetWidth, tip.offsetHeight].map((side, axis) =>
      mouse[axis] + 14 + side <= map.extent[axis] ? mouse[axis] + 14 : Math.max(mouse[axis] - 14 - side, 0));
    Object.assign(tip.style, { left: `${left}px`, top: `${top}px` });
  };
  for (const type of ["pointermove", "pointerup", "pointerleave"]) {
    canvas.addEventListener(type, (event) => {
      mouse = type === "pointerleave" || event.pointerType === "touch" || event.buttons ? null : pointOf(event);
      show();
    });
  }
  map.afterDrawing.push(show);
}

// The arrow keys call `move(way)` wherever the focus is, but in the list of layers, which needs them.
function listenToKeys(canvas, move, enter) {
  document.onkeydown = (event) => {
    if (event.altKey || event.ctrlKey || event.metaKey || event.target.matches("select")) return;
    if (event.key === "Enter" && event.target === canvas) enter();
    if (!Object.hasOwn(WAYS, event.key)) return;
    event.preventDefault();
    canvas.focus({ preventScroll: true });
    move(WAYS[event.key]);
  };
}
