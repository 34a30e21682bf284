// The audit's data, and the ways of colouring a place by it.

const data = JSON.parse(document.getElementById("data").textContent);
const STANCES = Object.keys(data.summary.stances);
const PLACES = data.summary.places; // Later rows are the spots of expectations.
const LEVELS = ["curious", "searching", "alert"];
const CURIOUS = 0, SEARCHING = 1, ALERT = 2;
const NO_ROOM = { color: "#555b69", label: "no room to stand" };

const feetOf = (row) => data.feet.slice(3 * row, 3 * row + 3);
const timeOf = (times, row, level) => (times[3 * row + level] < 0 ? Infinity : times[3 * row + level] / 100);
const isNoticed = (readings, row) => timeOf(readings.soonest, row, CURIOUS) < Infinity;

const firstReactions = [0];
for (const count of data.reactions.counts) firstReactions.push(firstReactions.at(-1) + count);

// What each guard that gets a stimulus at a place does about it. The first to react comes first.
function reactionsAt(stance, row) {
  const all = data.reactions, reactions = [], named = data.readings[stance].guard[row];
  for (let at = firstReactions[2 * row + stance]; at < firstReactions[2 * row + stance + 1]; at++) {
    const [soonest, latest] = [all.soonest, all.latest].map((times) => LEVELS.map((_, level) => timeOf(times, at, level)));
    reactions.push({ guard: all.guard[at], soonest, latest, percent: all.percent[at], exposure: all.exposure[at], ceiling: all.ceiling[at] });
  }
  const sooner = (a, b, level) => a.soonest[level] - b.soonest[level]; // NaN, and so a tie, if both are never
  return reactions.sort((a, b) => (b.guard === named) - (a.guard === named) || sooner(a, b, ALERT) || sooner(a, b, SEARCHING) || sooner(a, b, CURIOUS) || 0);
}

// From safe to dangerous. They rise in lightness, to read without colour vision.
const SAFE = "#1d4a5e";
const HEAT = ["#4f3a8f", "#8c3a9b", "#c8437f", "#ee6a55", "#fba43b", "#f9e04c"];
const keyOf = (colors, labels) => labels.map((label, index) => ({ color: colors[index], label }));

// Each layer has a key, and says which entry of it a place gets.
function timeLayer(title, meaning, field, level) {
  const limits = [30, 10, 5, 2, 1];
  const labels = ["never", "over 30 s", "10 to 30 s", "5 to 10 s", "2 to 5 s", "1 to 2 s", "under 1 s"];
  const classOf = (readings, row) => {
    const time = timeOf(readings[field], row, level);
    return time === Infinity ? 0 : 1 + limits.filter((limit) => time < limit).length;
  };
  return { title, meaning, key: keyOf([SAFE, ...HEAT], labels), classOf };
}

function amountLayer(title, meaning, field, limits) {
  const labels = ["none", `under ${limits[0]}`];
  labels.push(...limits.map((low, at) => (at + 1 < limits.length ? `${low} to ${limits[at + 1]}` : `over ${low}`)));
  const classOf = (readings, row) => {
    const amount = readings[field][row];
    return amount ? 1 + limits.filter((limit) => amount >= limit).length : 0;
  };
  return { title, meaning, key: keyOf([SAFE, ...HEAT], labels), classOf };
}

function ruleLayer(title, meaning, field) {
  const labels = ["neither sees the figure", "only the rays do: unfair to the player", "only the pixels do: the guard looks blind", "both do"];
  const classOf = (readings, row) => readings[field][row] + 2 * isNoticed(readings, row);
  return { title, meaning, key: keyOf(["#27394a", "#ff8a3d", "#53c7ff", "#6b7080"], labels), classOf };
}

// A storey can hold terraces far above one another.
function heightLayer() {
  const colors = ["#24365e", "#2f5587", "#3d78a5", "#559bb5", "#7dbcc0", "#b0d8cd", "#e6f0e2"];
  const lowest = data.summary.storeys[0].lowest_m, span = data.summary.storeys.at(-1).highest_m - lowest;
  const step = Math.ceil((2 * span) / colors.length + 0.01) / 2;
  const labels = colors.slice(0, Math.floor(span / step) + 1).map((_, at) => `from ${(lowest + at * step).toFixed(1)} m`);
  const classOf = (_, row) => Math.min(Math.floor((data.feet[3 * row + 2] - lowest) / step), labels.length - 1);
  return { title: "Height of the floor", meaning: "The height of the figure's feet.", key: keyOf(colors, labels), classOf };
}

const LAYERS = {
  alert: timeLayer("Time to alert, at the soonest", "How soon a guard is alert, if the figure arrives at the worst moment and keeps still.", "soonest", ALERT),
  latest: timeLayer("Time to alert, at the latest", "How long the figure can keep still before a guard is alert, if it arrives at the best moment.", "latest", ALERT),
  curious: timeLayer("Time to curious, at the soonest", "How soon a guard takes any notice. A glimpse or a shadow is enough.", "soonest", CURIOUS),
  stimulus: amountLayer("How visible the figure is", "Its stimulus in the best view that any guard gets: how much of the view it changes, in square degrees at full contrast.", "best_stimulus", [1, 3, 10, 30, 100]),
  exposure: amountLayer("Exposure", "Suspicion meters filled each second, averaged over each round and summed over the guards. The safest route avoids it.", "exposure", [0.03, 0.1, 0.3, 1, 2]),
  blind: {
    title: "Blind spots",
    meaning: "Where no guard ever grows curious, however long the figure stays. Each spot of a square metre or more is outlined, and numbered by size.",
    key: keyOf(["#3fae7c", "#c8f169", "#474c5a"], ["out of sight", "in sight, but too dim or small", "noticed"]),
    classOf: (readings, row) => (isNoticed(readings, row) ? 2 : +(readings.covered[row] + readings.stimulus[row] > 0)),
  },
  one_ray: ruleLayer("One ray against the pixels", "A usual test in games, one ray from a guard's eye to the figure's centre, against whether any guard grows curious.", "one_ray"),
  eight_rays: ruleLayer("Eight rays against the pixels", "A usual test in games, the share of rays that reach eight joints times the light on the figure, against whether any guard grows curious.", "eight_rays"),
  height: heightLayer(),
};
