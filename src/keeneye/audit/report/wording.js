// Numbers, outcomes and terms, as text.

const metres = (number, digits = 1) => (+number.toFixed(digits) + 0).toFixed(digits);
const pointText = (point) => `(${point.map((each) => metres(each)).join(", ")})`;
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const capitalised = (word) => word[0].toUpperCase() + word.slice(1);
const nameOf = (guard) => data.summary.guards[guard].name;

// Times are whole hundredths. `toFixed` would round 0.35 down, since in binary it is a little less.
function secondsText(time) {
  const tenths = Math.round(Math.round(100 * time) / 10);
  return tenths < 100 ? (tenths / 10).toFixed(1) : `${Math.round(time)}`;
}

function rangeText({ soonest, latest }, level) {
  if (soonest[level] === Infinity) return "never";
  const [from, to] = [soonest[level], latest[level]].map(secondsText);
  if (latest[level] === Infinity) return `${from} s or never`;
  return from === to ? `${from} s` : `${from} to ${to} s`;
}

function whenText(reaction, level) {
  const name = nameOf(reaction.guard);
  if (reaction.latest[level] < Infinity) return `${name} is ${LEVELS[level]} in ${rangeText(reaction, level)}`;
  return `${name} can be ${LEVELS[level]} in ${secondsText(reaction.soonest[level])} s, depending on when the figure arrives`;
}

// What happens to a figure that keeps still at a place.
function outcomeText(stance, row) {
  const readings = data.readings[stance], reactions = reactionsAt(stance, row), [first] = reactions;
  const level = first ? first.soonest.findLastIndex((time) => time < Infinity) : -1;
  if (level < 0) return `No guard ever reacts. ${reasonText(readings, row)}`;
  const quickest = reactions.reduce((best, each) => (each.soonest[CURIOUS] < best.soonest[CURIOUS] ? each : best));
  const isSooner = secondsText(quickest.soonest[CURIOUS]) !== secondsText(first.soonest[CURIOUS]);
  const limit = level < ALERT ? ` No guard is ever ${LEVELS[level + 1]}.` : "";
  const other = isSooner ? ` ${nameOf(quickest.guard)} can be curious sooner, in ${secondsText(quickest.soonest[CURIOUS])} s.` : "";
  return `${whenText(first, level)}.${limit}${other}`;
}

function reasonText(readings, row) {
  const name = nameOf(readings.guard[row]);
  if (readings.stimulus[row] && !readings.covered[row]) return `${name} sees only the figure's shadow, too faintly or briefly.`;
  if (readings.stimulus[row]) return `${name} gets only a faint or brief glimpse.`;
  if (readings.covered[row]) return `The figure is in sight of ${name}, but blends in.`;
  if (readings.aim[2 * row] >= 0) return `${name} looks this way, but the figure is out of sight.`;
  return `Nobody looks this way. The nearest guard is ${name}.`;
}

// Of one route, and of both.
const FATES = [
  ["keeps to blind places", "keep to blind places"],
  ["may go unnoticed, with good timing", "may go unnoticed, with good timing"],
  ["makes a guard curious", "make a guard curious"],
  ["starts a search", "start a search"],
  ["gets the figure caught", "get the figure caught"],
];

function routesText({ safest, shortest }) {
  if (!safest) return "There is no way on foot from A to B. The figure cannot jump, climb or ride.";
  const fateOf = ({ level, noticed }) => FATES[level < 0 ? +(noticed > 0) : level + 2];
  const [safe, short] = [safest, shortest].map(fateOf);
  if (`${safest.places}` === `${shortest.places}`) return `The shortest route is also the safest. It ${safe[0]}.`;
  return safe === short ? `Both routes ${safe[1]}.` : `The safest route ${safe[0]}. The shortest ${short[0]}.`;
}

// A label that has one of these terms in it opens to explain it. The first that matches is used.
const HELP = {
  "pictured guard": "The first to reach the highest alarm that any guard reaches here. If none reacts, the one with the best view.",
  "stimulus": "How much of the guard's view the figure and its shadow change, in square degrees at full contrast. The more, the faster suspicion grows.",
  "pixels changed": "How many pixels of the guard's view differ visibly with the figure there, and how many the figure covers.",
  "share of the round": "For how much of its patrol the guard gets any stimulus.",
  "one ray": "A usual test in games, for comparison: the figure is seen if a ray from the guard's eye reaches its centre, however dark it is.",
  "eight rays": "A usual test in games, for comparison: rays go to the head, chest, shoulders, wrists and knees. The figure is seen if the share that arrive, times the light on it, is 0.05 or more.",
  "exposure": "The suspicion that all the guards gain along the route, if none of it fades. 1 fills a meter.",
};
