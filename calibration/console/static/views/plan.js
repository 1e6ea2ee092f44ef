// The form that starts a calibration.

import { act, asker } from "../api.js";
import { button, card, count, dialog, el, field, fill, number, percent, select, when, write } from "../dom.js";
import { picture } from "../hand.js";

const PROTOCOLS = {
  static: ["Arm still", "Elbow bent at a right angle. The usual first calibration."],
  positions: ["Three arm positions", "Down, forward and raised. Steadier in daily use."],
  circling: ["Arm circling", "Long holds while the arm circles slowly."],
  cycle: ["Quick cycles", "Each motion several times in a row. Usual for ultrasound."],
  gestures: ["Gestures", "Hand shapes above the Leap."],
};
const SAME = new Map([
  ["open hand", "open"],
  ["fist", "power"],
]);

export function planForm(state) {
  const offered = [...new Set([state.usual, "static", "positions", "circling"])];
  const [grips, length] = [el("div.choices"), el("span.soft", { role: "status" })];
  const [repetitions, hold, pause] = [number(5, 2, 50), number(5, 0.2, 120, "any"), number(2, 0, 120, "any")];
  const side = select(
    [
      ["", "Not given"],
      ["left", "Left"],
      ["right", "Right"],
    ],
    state.fitting?.side,
  );
  const socket = el("input", { maxLength: 40, size: 10, value: state.fitting?.socket ?? "" });
  const start = el("button.primary", "Start calibrating");
  const mapping = new Map();
  let protocol = state.usual;

  const plan = () => ({
    protocol,
    labels: [...grips.querySelectorAll(":checked")].map((box) => box.value),
    repetitions: repetitions.valueAsNumber,
    hold_s: hold.valueAsNumber,
    ready_s: pause.valueAsNumber,
  });
  const showLength = ({ seconds }) =>
    write(length, `About ${count(Math.max(1, Math.round(seconds / 60)), "minute")}, with the hand paused.`);
  const ask = asker("calibrate/estimate", showLength, (message) => write(length, message));
  const estimate = () => form.matches(":valid") && ask(plan());

  // Without these two the profile could not be worn.
  const isVital = (label) => ["rest", "open"].includes(SAME.get(label) ?? label);
  const tile = (label, checked, action) =>
    el(
      "label.choice",
      el("input", { type: "checkbox", value: label, checked, disabled: isVital(label) }),
      picture(label, action, 84),
      label,
    );

  function choose(name) {
    const chosen = state.protocols[name];
    const sameGrips = grips.children.length && String(chosen.labels) === String(state.protocols[protocol].labels);
    protocol = name;
    [repetitions.value, hold.value, pause.value] = [chosen.repetitions, chosen.hold_s, chosen.ready_s];
    if (sameGrips) return;
    const driven = (label) => SAME.get(label) ?? state.gestures[label] ?? label;
    const others = state.movements.filter((it) => it !== "rest" && !chosen.labels.map(driven).includes(it));
    mapping.clear();
    fill(
      grips,
      chosen.labels.map((it) => tile(it, state.movements.includes(driven(it)))),
      others.map((it) => tile(it, false)),
    );
  }

  async function addOwn() {
    const name = el("input", { maxLength: 40, required: true });
    const action = select(
      [...state.movements.filter((it) => it !== "rest"), "stop"].map((it) => [it, it]),
      "power",
    );
    const about = el("p.soft", "For a contraction that the wearer finds easier than the grip itself.");
    if (
      !(await dialog(
        "Another contraction",
        "Add it",
        about,
        field("Its name", name),
        field("What the hand does", action),
      ))
    )
      return;
    mapping.set(name.value.trim(), action.value);
    grips.append(tile(name.value.trim(), true, action.value));
    estimate();
  }

  const option = (name) => {
    const radio = el("input", {
      type: "radio",
      name: "protocol",
      checked: name === protocol,
      oninput: () => choose(name),
    });
    return el("label.choice", radio, el("strong", PROTOCOLS[name][0]), el("span.soft.small", PROTOCOLS[name][1]));
  };
  const onsubmit = (event) => {
    event.preventDefault();
    const mapped = Object.fromEntries([...mapping].filter(([label]) => plan().labels.includes(label)));
    act("calibrate/start", { ...plan(), mapping: mapped, side: side.value, socket: socket.value });
  };
  const form = el(
    "form.card",
    { onsubmit, oninput: estimate },
    el("div.choices.worded", offered.map(option)),
    grips,
    el(
      "div.row.fields",
      field("Repetitions", repetitions),
      field("Hold, seconds", hold),
      field("Rest, seconds", pause),
      field("Side", side),
      field("Socket's name", socket),
      button("Another contraction", addOwn),
    ),
    el("div.row", start, length),
  );
  choose(protocol);
  estimate();
  return form;
}

export function addForm({ earlier }) {
  const about = (it) =>
    `${it.number}: ${when(it.made)}, ${count(it.repetitions, "repetition")}, ${percent(it.accuracy)}`;
  const [which, repetitions] = [select(earlier.map((it) => [it.number, about(it)])), number(2, 1, 20)];
  const add = () =>
    repetitions.reportValidity() &&
    act("calibrate/add", { number: Number(which.value), repetitions: repetitions.valueAsNumber });
  return card(
    "Or add to an earlier calibration",
    el(
      "p.soft",
      "Records the same grips again, and learns from old and new together. Use it for the same socket only.",
    ),
    el(
      "div.row.fields",
      field("Calibration", which),
      field("More repetitions", repetitions),
      button("Add repetitions", add),
    ),
  );
}
