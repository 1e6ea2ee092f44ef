// What the wearer looks at and hears while being asked for a grip.

import { bar, capital, el, write } from "./dom.js";
import { movingHand, poseOf } from "./hand.js";

const TONES_HZ = { move: [660, 880], hold: [880], ready: [440], return: [440], done: [523, 659, 784] };
const NOTE_S = 0.13;

let audio = null;
// Browsers let a page make sounds only after a touch.
addEventListener("click", () => (audio ??= new AudioContext()).resume(), { capture: true });

export function chime(name) {
  if (audio?.state !== "running") return;
  TONES_HZ[name]?.forEach((frequency, place) => {
    const start = audio.currentTime + place * NOTE_S;
    const [tone, volume] = [new OscillatorNode(audio, { frequency }), new GainNode(audio, { gain: 0 })];
    volume.gain.setTargetAtTime(0.25, start, 0.01).setTargetAtTime(0, start + NOTE_S * 0.7, 0.02);
    tone.connect(volume).connect(audio.destination);
    tone.start(start);
    tone.stop(start + 2 * NOTE_S);
  });
}

/** Only with a voice on this device, since the others send their text away. */
function say(text) {
  const voice = globalThis.speechSynthesis?.getVoices().find((it) => it.localService && it.lang.startsWith("en"));
  if (!voice) return;
  speechSynthesis.cancel();
  speechSynthesis.speak(Object.assign(new SpeechSynthesisUtterance(text), { voice }));
}

function words({ phase, label, position }) {
  const grip = label === "rest" ? "relax" : label;
  const place = position ? `, ${position}` : "";
  if (phase === "return") return ["Let go", ""];
  if (phase === "ready") return ["Relax", label === "rest" && !place ? "" : `Next: ${grip}${place}`];
  if (label === "rest") return ["Stay relaxed", capital(position)];
  return [phase === "move" ? `Now: ${grip}` : `Hold: ${grip}`, capital(position) || "Steadily, with moderate effort"];
}

/** `actions` maps labels to what they drive. `node.show(progress)` follows a job's prompts. */
export function cueStage(actions = new Map()) {
  const [hand, heading, lead, left] = [movingHand(300, "The grip to make"), el("h1"), el("p.lead"), bar()];
  const node = el("section.card.cue", hand, el("div.stack", el("div", { ariaLive: "polite" }, heading, lead), left));
  let last = "";
  node.show = ({ prompt, left_s: leftS }) => {
    left.set(prompt ? leftS / prompt.seconds : 0);
    const key = JSON.stringify(prompt ?? null);
    if (key === last) return;
    last = key;
    const [first, second] = prompt ? words(prompt) : ["Relax", "Waiting for the sensors"];
    write(heading, first);
    write(lead, second);
    node.dataset.phase = prompt?.phase ?? "ready";
    const making = ["move", "hold"].includes(prompt?.phase);
    hand.show(making ? poseOf(prompt.label, actions.get(prompt.label)) : poseOf("rest"));
    if (!prompt) return;
    chime(prompt.phase);
    if (prompt.phase === "ready") say(`${first}. ${second}`);
  };
  return node;
}
