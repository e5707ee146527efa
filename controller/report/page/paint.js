// The flame graph's layout and colours. Growth is orange and shrinkage blue, which people with any
// of the common colour blindnesses can tell apart.

const ROW = 20;
const NARROWEST = 1; // in pixels; narrower neighbours are drawn together as one sliver

const PALETTES = {
  light: {
    text: "#1b2026", plain: [226, 229, 234], grew: [245, 148, 64], shrank: [104, 174, 242], match: "#d5a6f7",
    warm: (shade) => `hsl(${14 + 32 * shade} 92% ${76 - 5 * shade}%)`,
  },
  dark: {
    text: "#f4f6f9", plain: [58, 65, 76], grew: [176, 82, 10], shrank: [26, 104, 186], match: "#8a44c2",
    warm: (shade) => `hsl(${4 + 28 * shade} ${48 + 24 * shade}% ${40 - 6 * shade}%)`,
  },
};

const palette = () => PALETTES[document.documentElement.classList.contains("dark") ? "dark" : "light"];

// CHANGE runs from -1, all gone, to 1, all new. The root makes small changes visible.
function changeColour(change) {
  const { plain, grew, shrank } = palette();
  const share = Math.sqrt(Math.min(Math.abs(change), 1));
  return `rgb(${plain.map((part, i) => Math.round(part + share * ((change > 0 ? grew : shrank)[i] - part))).join(" ")})`;
}

function nameColour(name) {
  let hash = 0;
  for (let i = 0; i < Math.min(name.length, 64); i++) hash = Math.imul(hash ^ name.charCodeAt(i), 0x9e3779b1);
  return palette().warm((hash >>> 24) / 255);
}

// Rows of { frame, x, width }, with ZOOM as wide as its callers. A sliver has no frame.
function layOut(tree, zoom, width) {
  const rows = [];
  for (let frame = zoom; frame; frame = frame.parent) rows.push([{ frame, x: 0, width }]);
  rows.reverse();
  const scale = width / zoom.width;
  for (;;) {
    const row = [];
    for (const box of rows.at(-1)) {
      let { x } = box;
      let rest = 0;
      for (const frame of box.frame ? tree.children(box.frame) : []) {
        const own = frame.width * scale;
        if (own < NARROWEST) {
          rest += own;
        } else {
          row.push({ frame, x, width: own });
          x += own;
        }
      }
      if (rest) row.push({ frame: null, x, width: rest });
    }
    if (!row.length) return rows;
    rows.push(row);
  }
}

// The font has one width, so most text is cut without measuring. The clip holds the rest.
function paintText(context, text, note, box, y, letter) {
  const room = Math.floor((box.width - 8) / letter);
  if (room < 3) return;
  context.save();
  context.beginPath();
  context.rect(box.x, y, box.width - 2, ROW);
  context.clip();
  context.fillStyle = palette().text;
  context.fillText(text.length > room ? `${text.slice(0, room - 1)}…` : text, box.x + 4, y + ROW / 2);
  if (text.length + 2 + note.length <= room) {
    context.textAlign = "right";
    context.globalAlpha *= 0.85;
    context.fillText(note, box.x + box.width - 5, y + ROW / 2);
  }
  context.restore();
}

// Paint the ROWS that show, from TOP pixels down. LOOK has a frame's colour(), isFaint(), name() and
// note(), and the `cursor`.
function paintRows(canvas, rows, top, size, look) {
  const ratio = window.devicePixelRatio;
  canvas.width = size.width * ratio;
  canvas.height = size.height * ratio;
  canvas.style.height = `${size.height}px`;
  const context = canvas.getContext("2d");
  context.scale(ratio, ratio);
  context.font = `12px ${getComputedStyle(canvas).getPropertyValue("--mono")}`;
  context.textBaseline = "middle";
  context.strokeStyle = palette().text;
  context.lineWidth = 2;
  const letter = context.measureText("m").width;
  for (let depth = Math.floor(top / ROW); depth < rows.length && depth * ROW < top + size.height; depth++) {
    const y = depth * ROW - top;
    for (const box of rows[depth]) {
      const { frame } = box;
      context.globalAlpha = !frame || look.isFaint(frame) ? 0.6 : 1;
      context.fillStyle = frame ? look.colour(frame) : changeColour(0);
      context.fillRect(box.x, y, box.width - (box.width > 3 ? 1 : 0), ROW - 1);
      if (frame && box.width > 24) paintText(context, look.name(frame), look.note(frame), box, y, letter);
      context.globalAlpha = 1;
      if (frame && frame === look.cursor) context.strokeRect(box.x + 1, y + 1, Math.max(box.width - 3, 1), ROW - 3);
    }
  }
}
