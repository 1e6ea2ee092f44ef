import { act } from "../api.js";
import { bar, button, capital, card, el, fill, link, percent, write } from "../dom.js";
import { movingHand, posture } from "../hand.js";
import { signals } from "../signals.js";
import { spider } from "../spider.js";

export const NAME = "Live";
const TURNS = new Map([
  ["pronate", -1],
  ["supinate", 1],
]);
const TURN_DEGREES_PER_S = 120;

function doing({ command: [action], state, holding, closure }) {
  if (action === "open") return "Opening";
  if (TURNS.has(action)) return "Turning the wrist";
  if (action !== "stop") return `Closing: ${action}`;
  if (state === "waiting") return "Still, until the wearer relaxes";
  return holding ? `Holding, ${percent(closure)} closed` : "Still";
}

/** The decision, and the hand as the controller believes it to be. */
export function decisionCard() {
  const [hand, decided, action, effort] = [movingHand(270, "The hand"), el("p.decision"), el("p"), bar()];
  const named = (name, node) => el("div", el("p.soft.small", name), node);
  const node = card(
    "Decision",
    el(
      "div.beside",
      hand,
      el("div.stack", named("Recognised", decided), named("Effort", effort), named("The hand", action)),
    ),
  );
  node.classList.add("decision-card");
  let [grip, degrees, drawnAt] = ["power", 0, performance.now()];
  node.draw = ({ decision }) => {
    const elapsedS = Math.min((performance.now() - drawnAt) / 1000, 0.2);
    drawnAt = performance.now();
    write(decided, capital(decision?.accepted ?? "") || (decision?.predicted && !decision.fault ? "Unsure" : "–"));
    write(action, decision ? doing(decision) : "–");
    effort.set((decision?.effort ?? 0) / 1.3);
    const [moving, speed = 0] = decision?.command ?? ["stop"];
    if (TURNS.has(moving))
      degrees = Math.min(Math.max(degrees + TURNS.get(moving) * speed * TURN_DEGREES_PER_S * elapsedS, -90), 90);
    else if (moving !== "stop" && moving !== "open") grip = moving;
    hand.show(posture(grip, decision?.closure ?? 0, degrees));
  };
  return node;
}

function troubles() {
  const node = el("div.stack", { hidden: true });
  let last = "";
  node.draw = ({ status, trouble }) => {
    const faults = status?.faults.filter((it) => it.code !== "no-profile") ?? [{ message: trouble }];
    const notes = [
      ...faults.map((it) => ["bad", it.message]),
      ...(status?.notices ?? []).map((it) => ["warn", it.message]),
    ];
    if (last === (last = JSON.stringify(notes))) return;
    fill(
      node,
      notes.map(([tone, message]) => el(`p.note.${tone}`, message)),
    ).hidden = !notes.length;
  };
  return node;
}

function noPattern({ fitting, sources, kept }) {
  if (fitting) return el("p.soft", "This profile's decoder has no stored patterns to draw.");
  const checkFirst = sources.includes("fsr") && !kept;
  return [
    el("p", "This wearer has no profile yet, so the hand stays stopped."),
    el(
      "p.soft",
      checkFirst
        ? "Check the socket's fit, then calibrate. Together they take about six minutes."
        : "Calibrating takes a few minutes.",
    ),
    el(
      "div.row",
      checkFirst ? link("Check the fit", "#fit", "primary") : link("Go to Calibrate", "#calibrate", "primary"),
    ),
  ];
}

export function render(state) {
  const [notes, decision, sensors] = [troubles(), decisionCard(), signals(state)];
  const pattern = state.pattern && spider(state.pattern);
  const keep = () => act("incident", {}, "The last five minutes are kept. They are under Files.");
  const incident = el(
    "div.row",
    button("Keep as an incident", keep),
    el("span.soft.small", "If the hand just did something wrong, this keeps the recording for an engineer."),
  );
  return {
    nodes: [
      notes,
      el("div.columns", decision, card(state.fitting ? "Pattern" : "Getting started", pattern || noPattern(state))),
      sensors.nodes,
      incident,
    ],
    draw(frame) {
      [notes, decision, sensors].forEach((part) => part.draw(frame));
      pattern?.draw(frame.pattern, frame.decision?.accepted);
    },
  };
}
