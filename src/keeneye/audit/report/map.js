// The map: a storey's plan, a layer's colours, and the guards, routes and marks over them.

const ARROWHEAD = new Path2D("M5 0L-4 4L-2 0L-4 -4Z");

class LevelMap {
  // A point (x, y) of the level is at (left + scale x, top - scale y) on the canvas.
  scale = 1;
  left = 0;
  top = 0;
  isFitted = true; // until it is zoomed or panned
  plans = [];
  outlines = [];
  afterDrawing = [];

  constructor(canvas, state) {
    this.extent = [canvas.clientWidth, canvas.clientHeight];
    Object.assign(this, { canvas, state, pen: canvas.getContext("2d") });
    const { left, top, columns, rows } = data.bounds;
    this.corner = [(left - 0.5) * data.cell, (top + 0.5) * data.cell];
    this.size = [columns * data.cell, rows * data.cell];
    // A canvas can be only so large, and a long thin level has more cells than that.
    this.shrink = Math.max(1, columns / 4096, rows / 4096);
    this.heat = canvasOf(Math.ceil(columns / this.shrink), Math.ceil(rows / this.shrink));
    this.ready = Promise.all(data.plans.map(imageOf)).then((plans) => {
      this.plans = plans;
      this.draw();
    });
  }

  onCanvas([x, y]) {
    return [this.left + this.scale * x, this.top - this.scale * y];
  }

  inLevel([x, y]) {
    return [(x - this.left) / this.scale, (this.top - y) / this.scale];
  }

  fit() {
    this.scale = Math.min(this.extent[0] / this.size[0], this.extent[1] / this.size[1]) || 1;
    this.centreOn([this.corner[0] + this.size[0] / 2, this.corner[1] - this.size[1] / 2], true);
  }

  centreOn([x, y], isFitted = false) {
    this.left = this.extent[0] / 2 - this.scale * x;
    this.top = this.extent[1] / 2 + this.scale * y;
    this.isFitted = isFitted;
    this.draw();
  }

  // The point in the middle, and the metres across the shorter side. They suit any size of screen.
  get view() {
    return [...this.inLevel(this.extent.map((each) => each / 2)), Math.min(...this.extent) / this.scale];
  }

  set view([x, y, across]) {
    this.scale = this.allowed(Math.min(...this.extent) / across);
    this.centreOn([x, y]);
  }

  allowed(scale) {
    return Math.min(Math.max(scale, 100 / Math.max(...this.size)), 60 / data.cell);
  }

  resize() {
    const middle = this.view;
    this.extent = [this.canvas.clientWidth, this.canvas.clientHeight];
    if (this.isFitted) this.fit();
    else this.centreOn(middle);
  }

  bringIntoView(point) {
    if (this.onCanvas(point).some((each, axis) => each < 0 || each > this.extent[axis])) this.centreOn(point);
  }

  // Shows all of a box, with some ground round it.
  frame([low, high]) {
    const scaleFor = (sides) => Math.min(...sides.map((side, axis) => this.extent[axis] / side));
    const scale = scaleFor([0, 1].map((axis) => high[axis] - low[axis] + 10));
    if (scale <= scaleFor(this.size)) return this.fit();
    this.scale = this.allowed(scale);
    this.centreOn([0, 1].map((axis) => (low[axis] + high[axis]) / 2));
  }

  // Zooms about a point of the canvas, and then pans by some pixels.
  zoom(times, [x, y] = this.extent.map((each) => each / 2), [right, down] = [0, 0]) {
    times = this.allowed(this.scale * times) / this.scale;
    this.scale *= times;
    this.left = x + (this.left - x) * times + right;
    this.top = y + (this.top - y) * times + down;
    this.isFitted = false;
    this.draw();
  }

  // Calls `visit(place, column, row, length)` for each run of cells on the storey shown.
  eachRun(visit) {
    const runs = data.runs;
    for (let at = 0; at < runs.length; at += 4) {
      if (data.storeys[runs[at]] === this.state.storey) visit(runs[at], runs[at + 1], runs[at + 2], runs[at + 3]);
    }
  }

  // The place whose ground is nearest to a point of the level, if any is near.
  placeAt([x, y]) {
    const across = (x - this.corner[0]) / data.cell, down = (this.corner[1] - y) / data.cell;
    let best = null, least = Math.max(3, 6 / this.scale / data.cell) ** 2;
    this.eachRun((place, column, row, length) => {
      const gap = Math.max(column - across, across - column - length, 0) ** 2 + Math.max(row - down, down - row - 1, 0) ** 2;
      if (gap < least) [best, least] = [place, gap];
    });
    return best;
  }

  // The nearest place of the storey shown that lies `way` from a row, even across a wall or a gap.
  // From another storey it is simply the nearest.
  placeToward(row, way) {
    const [x, y] = feetOf(row), isHere = data.storeys[row] === this.state.storey;
    let best = null, least = Infinity;
    for (let place = 0; place < PLACES; place++) {
      if (data.storeys[place] !== this.state.storey) continue;
      const east = data.feet[3 * place] - x, north = data.feet[3 * place + 1] - y;
      const ahead = east * way[0] + north * way[1], aside = Math.abs(east * way[1] - north * way[0]);
      const cost = !isHere ? Math.hypot(east, north) : ahead > aside / 2 ? ahead + 3 * aside : Infinity;
      if (cost < least) [best, least] = [place, cost];
    }
    return best;
  }

  // The edges round each group of places, in cells. Where runs touch, their shared ends cancel.
  outlinesOf(groups) {
    const groupOf = new Map(groups.flatMap((places, group) => places.map((place) => [place, group])));
    const rowsOf = groups.map(() => new Map());
    const toggle = (set, end) => set.delete(end) || set.add(end);
    this.eachRun((place, column, row, length) => {
      const rows = rowsOf[groupOf.get(place)];
      if (rows && !rows.has(row)) rows.set(row, new Set());
      if (rows) for (const end of [column, column + length]) toggle(rows.get(row), end);
    });
    const outline = new Path2D(), edge = (x, y, ...to) => [outline.moveTo(x, y), outline.lineTo(...to)];
    for (const rows of rowsOf) {
      for (const row of new Set([...rows.keys()].flatMap((each) => [each, each + 1]))) {
        for (const end of rows.get(row) ?? []) edge(end, row, end, row + 1);
        // Between two rows, an edge runs wherever just one of them is inside.
        const ends = [...(rows.get(row - 1) ?? []), ...(rows.get(row) ?? [])].sort((a, b) => a - b);
        for (let at = 0; at < ends.length; at += 2) if (ends[at] < ends[at + 1]) edge(ends[at], row, ends[at + 1], row);
      }
    }
    return outline;
  }

  recolor() {
    const pen = this.heat.getContext("2d"), { layer, stance, spot, expectation } = this.state;
    const readings = data.readings[stance], { key, classOf } = LAYERS[layer];
    const spots = data.spots[stance].map((each) => each.places);
    const chosen = (spots[spot] ?? data.verdicts[expectation]?.rows ?? []).filter((row) => row < PLACES);
    const marked = chosen.length ? new Set(chosen) : null;
    this.outlines = [[this.outlinesOf(layer === "blind" ? spots : []), 1], [this.outlinesOf([chosen]), 2.5]];
    pen.reset();
    pen.scale(1 / this.shrink, 1 / this.shrink);
    this.eachRun((place, column, row, length) => {
      pen.fillStyle = (readings.fits[place] ? key[classOf(readings, place)] : NO_ROOM).color;
      pen.globalAlpha = !marked || marked.has(place) ? 1 : 0.35;
      pen.fillRect(column, row, length, 1);
    });
  }

  draw() {
    const { canvas, pen, state } = this, ratio = window.devicePixelRatio || 1;
    canvas.width = canvas.clientWidth * ratio;
    canvas.height = canvas.clientHeight * ratio;
    pen.scale(ratio, ratio);
    Object.assign(pen, { lineJoin: "round", lineCap: "round", font: "12px system-ui, sans-serif", textAlign: "center", textBaseline: "middle" });
    const window_ = [...this.onCanvas(this.corner), this.size[0] * this.scale, this.size[1] * this.scale];
    pen.imageSmoothingQuality = "high";
    if (this.plans.length) pen.drawImage(this.plans[state.storey], ...window_);
    pen.imageSmoothingEnabled = this.scale * data.cell < 1;
    pen.drawImage(this.heat, ...window_);
    this.labels = [];
    this.drawOutlines();
    this.drawDrops();
    for (const [, x, y, storey] of data.things) if (storey === state.storey) this.dot([x, y], 2.5, "#fff");
    if (state.showsRoutes) this.drawRoutes();
    data.guards.forEach((guard, index) => this.drawGuard(guard, data.summary.guards[index].name));
    data.verdicts.forEach(({ row }, index) => {
      const { name, passed } = data.summary.expectations[index];
      if (data.storeys[row] !== state.storey) return;
      this.dot(feetOf(row), 6, passed ? "#4cc38a" : "#ff6369");
      this.label(feetOf(row), name);
    });
    if (state.layer === "blind") this.numberBlindSpots();
    this.drawChosen();
    if (this.scale >= 30) for (const [name, x, y, storey] of data.things) if (storey === state.storey) this.label([x, y], name, "#cfd4de");
    this.drawRuler();
    for (const listener of this.afterDrawing) listener();
  }

  drawOutlines() {
    const pen = this.pen, zoom = this.scale * data.cell;
    pen.save();
    pen.transform(zoom, 0, 0, zoom, ...this.onCanvas(this.corner));
    for (const [outline, width] of this.outlines) Object.assign(pen, { strokeStyle: "#eaffd0", lineWidth: width / zoom }).stroke(outline);
    pen.restore();
  }

  numberBlindSpots() {
    data.summary.stances[STANCES[this.state.stance]].blind_spots.forEach(({ position: [x, y], storey }, index) => {
      if (storey - 1 === this.state.storey) this.label([x, y], `#${index + 1}`, "#eaffd0");
    });
  }

  // An arrowhead at each ledge points the way down. One that would touch another is left out.
  drawDrops() {
    const pen = this.pen, taken = new Set();
    for (const ends of data.drops) {
      if (!ends.some((place) => data.storeys[place] === this.state.storey)) continue;
      const [[x, y], [toX, toY]] = ends.map((place) => this.onCanvas(feetOf(place)));
      const middle = [(x + toX) / 2, (y + toY) / 2], square = `${middle.map((each, axis) => Math.floor((each - (axis ? this.top : this.left)) / 16))}`;
      if (taken.has(square)) continue;
      taken.add(square);
      pen.save();
      pen.translate(...middle);
      pen.rotate(Math.atan2(toY - y, toX - x));
      Object.assign(pen, { strokeStyle: "#000", lineWidth: 2 }).stroke(ARROWHEAD);
      Object.assign(pen, { fillStyle: "#ffb8f0" }).fill(ARROWHEAD);
      pen.restore();
    }
  }

  line(points, color, width, dashes = []) {
    const pen = this.pen;
    pen.beginPath();
    for (const point of points) pen.lineTo(...this.onCanvas(point));
    pen.setLineDash(dashes);
    Object.assign(pen, { strokeStyle: "#000b", lineWidth: width + 2 }).stroke();
    Object.assign(pen, { strokeStyle: color, lineWidth: width }).stroke();
    pen.setLineDash([]);
  }

  dot(point, radius, color, letter = "") {
    const pen = this.pen, [x, y] = this.onCanvas(point);
    pen.beginPath();
    pen.arc(x, y, radius, 0, 2 * Math.PI);
    Object.assign(pen, { strokeStyle: "#000", lineWidth: 3 }).stroke();
    Object.assign(pen, { fillStyle: color }).fill();
    Object.assign(pen, { fillStyle: "#000" }).fillText(letter, x, y + 1);
  }

  // A label that would lie over an earlier one is left out.
  label(point, name, color = "#fff") {
    const pen = this.pen, text = name.length > 30 ? `${name.slice(0, 29)}\u2026` : name;
    const [x, y] = this.onCanvas(point), half = pen.measureText(text).width / 2;
    if (this.labels.some((other) => Math.abs(other.x - x) < other.half + half && Math.abs(other.y - y) < 13)) return;
    this.labels.push({ x, y, half });
    Object.assign(pen, { strokeStyle: "#000", lineWidth: 3 }).strokeText(text, x, y - 15);
    Object.assign(pen, { fillStyle: color }).fillText(text, x, y - 15);
  }

  // What is on another storey is faint.
  onStorey(storey, draw) {
    this.pen.globalAlpha = storey === this.state.storey ? 1 : 0.35;
    draw();
    this.pen.globalAlpha = 1;
  }

  drawWay(points, storeys, ...style) {
    for (let first = 0, end = 1; first < points.length; first = end++) {
      while (storeys[end] === storeys[first]) end++;
      this.onStorey(storeys[first], () => this.line(points.slice(first, end + 1), ...style));
    }
  }

  drawRoutes() {
    const { routes, start, goal } = this.state;
    for (const [route, ...style] of [[routes.shortest, "#c3c8d4", 1.5, [2, 6]], [routes.safest, "#5df2b0", 3]]) {
      if (route) this.drawWay(route.places.map(feetOf), route.places.map((each) => data.storeys[each]), ...style);
    }
    for (const [place, letter] of [[start, "A"], [goal, "B"]]) {
      this.onStorey(data.storeys[place], () => this.dot(feetOf(place), 9, "#5df2b0", letter));
    }
  }

  drawEye([x, y, , yaw, storey], fov) {
    const pen = this.pen, [across, down] = this.onCanvas([x, y]), radians = Math.PI / 180;
    this.onStorey(storey, () => {
      pen.beginPath();
      pen.moveTo(across, down);
      pen.arc(across, down, 24, (-yaw - fov / 2) * radians, (-yaw + fov / 2) * radians);
      pen.closePath();
      Object.assign(pen, { fillStyle: "#fff8" }).fill();
      Object.assign(pen, { strokeStyle: "#000a", lineWidth: 1 }).stroke();
      this.dot([x, y], 5, "#fff");
    });
  }

  drawGuard({ first, samples, fov }, name) {
    const round = [...samples, samples[0]].map((each) => data.gazes[first + each]);
    if (samples.length > 1) this.drawWay(round, round.map((each) => each[4]), "#fff", 1.5, [7, 6]);
    this.drawEye(round[0], fov);
    this.onStorey(round[0][4], () => this.label(round[0], name));
  }

  drawChosen() {
    const { chosen, stance } = this.state, readings = readingsAt(stance, chosen);
    const gaze = data.gazes[readings.gaze[chosen]];
    this.line([gaze, feetOf(chosen)], "#7fd4ff", 1.5, readings.stimulus[chosen] ? [] : [3, 5]);
    this.drawEye(gaze, data.guards[readings.guard[chosen]].fov);
    this.onStorey(data.storeys[chosen], () => this.dot(feetOf(chosen), 5, "#7fd4ff"));
  }

  drawRuler() {
    const power = 10 ** Math.floor(Math.log10(140 / this.scale));
    const metres = [5, 2, 1].map((each) => each * power).find((each) => each * this.scale <= 140) ?? power;
    const [x, y] = this.inLevel([16, this.canvas.clientHeight - 14]);
    this.line([[x, y], [x + metres, y]], "#fff", 2);
    this.label([x + metres / 2, y], `${+metres.toPrecision(1)} m`);
  }
}
