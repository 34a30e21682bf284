// Routes over the places, by Dijkstra's algorithm.

const PACE = 1.2; // metres a second
const DETOUR = 0.002; // the exposure that is worth risking to save one second

const firstLinks = [0];
for (const count of data.exits) firstLinks.push(firstLinks.at(-1) + count);

function metresBetween(a, b) {
  const feet = data.feet;
  return Math.hypot(feet[3 * a] - feet[3 * b], feet[3 * a + 1] - feet[3 * b + 1], feet[3 * a + 2] - feet[3 * b + 2]);
}

// The figure crouches where it cannot stand.
const stanceAt = (stance, place) => (data.readings[stance].fits[place] ? stance : 1);
const readingsAt = (stance, place) => data.readings[stanceAt(stance, place)];
const dropKeys = new Set(data.drops.map(String));

function exposureBetween(stance, a, b) {
  const rate = (readingsAt(stance, a).exposure[a] + readingsAt(stance, b).exposure[b]) / 2;
  return (rate * metresBetween(a, b)) / PACE;
}

class Heap {
  items = [];

  push(item) {
    const items = this.items;
    let at = items.length;
    for (let parent; at && items[(parent = (at - 1) >> 1)].cost > item.cost; at = parent) items[at] = items[parent];
    items[at] = item;
  }

  pop() {
    const items = this.items, least = items[0], last = items.pop();
    let at = 0;
    for (let child; (child = 2 * at + 1) < items.length; at = child) {
      if (items[child + 1]?.cost < items[child].cost) child++;
      if (items[child].cost >= last.cost) break;
      items[at] = items[child];
    }
    if (items.length) items[at] = last;
    return least;
  }
}

// The least cost from `start` to each place, and the place before each on that way.
function search(start, costOf) {
  const costs = new Float64Array(PLACES).fill(Infinity), before = new Int32Array(PLACES).fill(-1);
  const waiting = new Heap();
  costs[start] = 0;
  waiting.push({ cost: 0, place: start });
  while (waiting.items.length) {
    const { cost, place } = waiting.pop();
    if (cost > costs[place]) continue;
    for (let link = firstLinks[place]; link < firstLinks[place + 1]; link++) {
      const next = place + data.links[link], total = cost + costOf(place, next);
      if (total < costs[next]) {
        costs[next] = total;
        before[next] = place;
        waiting.push({ cost: total, place: next });
      }
    }
  }
  return { costs, before };
}

function routeBy(stance, start, goal, costOf) {
  const { costs, before } = search(start, costOf);
  if (costs[goal] === Infinity) return null;
  const route = { places: [], metres: 0, exposure: 0, noticed: 0, drops: 0 };
  for (let place = goal; place >= 0; place = before[place]) {
    route.places.push(place);
    if (place === start) break;
    const metres = metresBetween(before[place], place);
    route.metres += metres;
    route.exposure += exposureBetween(stance, before[place], place);
    route.drops += dropKeys.has(`${before[place]},${place}`);
    if (isNoticed(readingsAt(stance, place), place)) route.noticed += metres;
  }
  route.places.reverse();
  return { ...route, ...alarmAlong(stance, route.places) };
}

// The highest `level` that a walk raises, or -1, and the `guard` who gets there first, at which
// `place`. Each guard's meter fills and drains at its mean rates over its round.
function alarmAlong(stance, places) {
  const meters = data.guards.map(() => 0), alarm = { level: -1, guard: null, place: null };
  places.forEach((place, at) => {
    const seconds = (metresBetween(places[at - 1] ?? place, place) + metresBetween(place, places[at + 1] ?? place)) / 2 / PACE;
    const reactions = new Map(reactionsAt(stanceAt(stance, place), place).map((each) => [each.guard, each]));
    data.guards.forEach(({ thresholds, drain }, guard) => {
      const { exposure = 0, percent = 0, ceiling = 0 } = reactions.get(guard) ?? {};
      const filled = meters[guard] + (exposure - drain * (1 - percent / 100)) * seconds;
      meters[guard] = Math.max(Math.min(filled, Math.max(ceiling, meters[guard] - drain * seconds)), 0);
      const level = thresholds.findLastIndex((mark) => meters[guard] >= mark);
      if (level > alarm.level) Object.assign(alarm, { level, guard, place });
    });
  });
  return alarm;
}

// Both are null if there is no way.
function routesBetween(stance, start, goal) {
  const risk = (a, b) => exposureBetween(stance, a, b) + (DETOUR * metresBetween(a, b)) / PACE;
  return { safest: routeBy(stance, start, goal, risk), shortest: routeBy(stance, start, goal, metresBetween) };
}

function farthestFrom(start) {
  const { costs } = search(start, metresBetween);
  return costs.reduce((best, cost, place) => (cost < Infinity && cost > costs[best] ? place : best), start);
}
