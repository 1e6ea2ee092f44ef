// A right hand, in millimetres from the wrist: x towards the thumb, y along the fingers, z out of the palm.

const KNUCKLES = [
  [28, 88],
  [8, 93],
  [-12, 89],
  [-31, 80],
];
const BONES = [
  [42, 25, 20],
  [46, 28, 21],
  [43, 26, 20],
  [34, 20, 18],
];
const SPREADS = [16, 2, -12, -28];
const THUMB_BASE = [24, 20, 8];
const RADIAN = Math.PI / 180;

// A finger is its three joints' angles, and the thumb is where its three joints are.
const [STRAIGHT, SLACK, CURLED, PINCHING] = [
  [-4, 0, 0],
  [12, 20, 12],
  [82, 98, 55],
  [50, 50, 30],
];
const THUMBS = {
  open: [
    [58, 40, 2],
    [82, 62, -4],
    [102, 78, -10],
  ],
  rest: [
    [52, 44, 8],
    [66, 72, 12],
    [72, 96, 18],
  ],
  across: [
    [46, 42, 32],
    [30, 62, 52],
    [6, 72, 56],
  ],
  opposed: [
    [36, 36, 42],
    [33, 58, 68],
    [28, 82, 77],
  ],
  between: [
    [36, 38, 40],
    [30, 68, 64],
    [20, 99, 79],
  ],
  onTop: [
    [48, 52, 14],
    [52, 86, 22],
    [44, 112, 36],
  ],
};
const pose = (thumb, fingers, spread = 0, turn = 0, bend = 0) => [
  ...thumb.flat(),
  ...fingers.flat(),
  spread,
  turn,
  bend,
];
const all = (finger) => Array(4).fill(finger);
const HOOKED = [58, 88, 45];

export const POSES = new Map(
  Object.entries({
    rest: pose(THUMBS.rest, all(SLACK), 0.3, 12),
    open: pose(THUMBS.open, all(STRAIGHT), 1, 24),
    power: pose(THUMBS.across, all(CURLED)),
    tripod: pose(THUMBS.between, [[38, 44, 26], [46, 44, 26], CURLED, CURLED], 0, -26),
    point: pose(THUMBS.across, [STRAIGHT, CURLED, CURLED, CURLED]),
    key: pose(THUMBS.onTop, [HOOKED, [66, 92, 50], CURLED, CURLED], 0, -10),
    pinch: pose(THUMBS.opposed, [PINCHING, [14, 18, 10], [2, 8, 4], [-12, 0, 0]], 0.45, -34),
    pronate: pose(THUMBS.rest, all(SLACK), 0.4, -95),
    supinate: pose(THUMBS.rest, all(SLACK), 0.4, 65),
    "wave in": pose(THUMBS.rest, all(STRAIGHT), 0.2, -20, 36),
    "wave out": pose(THUMBS.rest, all(STRAIGHT), 0.2, -20, -34),
  }),
);
export const TURN = POSES.get("rest").length - 2;

export const blend = (from, to, share) => from.map((value, place) => value + (to[place] - value) * share);

/** The points of the forearm, the palm and each digit, and how far the wrist is turned. */
export function skeleton(values) {
  const [spread, turn, bend] = values.slice(-3);
  const triple = (place) => values.slice(3 * place, 3 * place + 3);
  const fingers = KNUCKLES.map(([x, y], finger) => {
    const points = [[x, y, 0]];
    const sideways = spread * SPREADS[finger] * RADIAN;
    let curl = 0;
    triple(3 + finger).forEach((angle, bone) => {
      curl += angle * RADIAN;
      const way = [Math.cos(curl) * Math.sin(sideways), Math.cos(curl) * Math.cos(sideways), Math.sin(curl)];
      points.push(points[bone].map((value, axis) => value + BONES[finger][bone] * way[axis]));
    });
    return points;
  });
  const [cos, sin] = [Math.cos(bend * RADIAN), Math.sin(bend * RADIAN)];
  const bent = (points) => points.map(([x, y, z]) => [x, y * cos - z * sin, y * sin + z * cos]);
  const palm = [[16, 4, 0], [30, 40, 0], ...KNUCKLES.map(([x, y]) => [x, y - 4, 0]), [-30, 36, 0], [-16, 4, 0]];
  const digits = [[THUMB_BASE, triple(0), triple(1), triple(2)], ...fingers];
  return { palm: bent(palm), digits: digits.map(bent), turn: turn * RADIAN };
}

/** The same from a Leap's values: the palm's place, normal and direction, then each fingertip and its direction. */
export function leapSkeleton(values) {
  const vector = (place) => values.slice(3 * place, 3 * place + 3);
  const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
  const [centre, normal, along] = [0, 1, 2].map(vector);
  const tips = [3, 5, 7, 9, 11].map((place) => vector(place).map((value, axis) => value - centre[axis]));
  const right = [0, 1, 2].map(
    (axis) => along[(axis + 1) % 3] * normal[(axis + 2) % 3] - along[(axis + 2) % 3] * normal[(axis + 1) % 3],
  );
  // The samples do not say which hand it is, but the index finger is on the thumb's side.
  const side = dot(right, tips[1]) < dot(right, tips[4]) ? -1 : 1;
  const across = right.map((value) => side * value);
  const local = (point) => [across, along, normal].map((axis) => dot(point, axis));
  const model = skeleton(POSES.get("rest"));
  const digits = tips.map((offset, digit) => {
    const [x, y, z] = local(offset);
    const [base, tip, pointing] = [model.digits[digit][0], [x, y + 62, z], local(vector(4 + 2 * digit))];
    const joint = tip.map((value, axis) => value - 34 * pointing[axis]);
    return [base, joint, blend(joint, tip, 0.55), tip];
  });
  return { palm: model.palm, digits, left: side < 0, turn: -side * Math.atan2(normal[0], -normal[1]) };
}
