// Draws what a guard sees: a patch, as `keeneye.audit.thumbnails` packs it, over the empty view.

const UNTOUCHED = 0;
const MARKS = {
  2: { color: [255, 219, 51], label: "body" },
  3: { color: [64, 140, 255], label: "shadow" },
  4: { color: [158, 51, 115], label: "blends in" },
};
const LEFT_OUT = 1; // in place of a patch for which the page had no room

async function unpack(text) {
  const packed = Uint8Array.from(atob(text), (each) => each.charCodeAt(0));
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  const [left, top, width, height] = [0, 2, 4, 6].map((at) => bytes[at] + 256 * bytes[at + 1]);
  const marks = bytes.subarray(8, 8 + width * height), colors = bytes.subarray(8 + width * height);
  for (let at = 1; at < colors.length; at++) colors[at] += colors[at - 1];
  return { left, top, width, height, marks, colors };
}

function imageOf(url) {
  return new Promise((resolve) => {
    const image = new Image();
    image.onload = () => resolve(image);
    image.src = url;
  });
}

function canvasOf(width, height) {
  return Object.assign(document.createElement("canvas"), { width, height });
}

// The guard's view with the figure in it, the same in grey under the marks, and the patch's window.
async function thumbnailOf(row, stance, brighten) {
  const empty = await imageOf(data.views[data.readings[stance].gaze[row]]);
  const packed = data.patches[2 * row + stance];
  const patch = typeof packed === "string" ? await unpack(packed) : null;
  const [view, marked] = [0, 1].map(() => canvasOf(empty.width, empty.height));
  view.getContext("2d").drawImage(empty, 0, 0);
  const lit = view.getContext("2d").getImageData(0, 0, empty.width, empty.height);
  const grey = new ImageData(lit.data.slice(), empty.width);
  for (let at = 0; at < grey.data.length; at += 4) {
    grey.data.fill(5 * Math.sqrt((lit.data[at] + lit.data[at + 1] + lit.data[at + 2]) / 3), at, at + 3);
  }
  let next = 0;
  patch?.marks.forEach((mark, index) => {
    if (mark === UNTOUCHED) return;
    const x = patch.left + (index % patch.width), y = patch.top + Math.floor(index / patch.width);
    const at = 4 * (y * empty.width + x);
    lit.data.set([0, 1, 2].map((channel) => patch.colors[(channel * patch.colors.length) / 3 + next]), at);
    if (MARKS[mark]) grey.data.set(MARKS[mark].color, at);
    next++;
  });
  if (brighten) lit.data.forEach((value, at) => (lit.data[at] = Math.sqrt(255 * value)));
  view.getContext("2d").putImageData(lit, 0, 0);
  marked.getContext("2d").putImageData(grey, 0, 0);
  return { view, marked, patch };
}

// `aim` is how far across and down the figure is, or -1 if it is outside the picture.
function drawThumbnail({ view, marked, patch }, aim, whole, close) {
  const zoom = Math.ceil(640 / view.width);
  Object.assign(whole, { width: zoom * view.width, height: zoom * view.height });
  const pen = Object.assign(whole.getContext("2d"), { imageSmoothingEnabled: false });
  pen.drawImage(view, 0, 0, whole.width, whole.height);

  const longest = Math.max(view.width, view.height), placed = patch || aim[0] >= 0;
  const side = patch ? Math.min(Math.max(patch.width, patch.height, 12) + 6, longest) : placed ? longest / 5 : longest;
  const middle = patch
    ? [patch.left + patch.width / 2, patch.top + patch.height / 2]
    : (placed ? aim : [0.5, 0.5]).map((share, axis) => share * (axis ? view.height : view.width));
  const [left, top] = middle.map((each) => Math.round(each - side / 2));
  if (placed) {
    Object.assign(pen, { strokeStyle: "#fffc", lineWidth: 4 }).setLineDash(patch ? [] : [8, 8]);
    pen.strokeRect(left * zoom, top * zoom, side * zoom, side * zoom);
  }
  close.width = close.height = 400;
  Object.assign(close.getContext("2d"), { imageSmoothingEnabled: false }).drawImage(marked, left, top, side, side, 0, 0, 400, 400);
}
