import { act, download } from "../api.js";
import { button, card, el, field, figure, fill, link, number, percent, seconds, table, title, when } from "../dom.js";
import { gripName, picture } from "../hand.js";
import { recording } from "./calibrate.js";
import { trialStage } from "./trial.js";

export const NAME = "Tests";
const TESTS = {
  "follow-up": [
    "Profile check",
    "Does the profile in use still fit? Do this first at a follow-up visit, before any new calibration.",
  ],
  motion: ["Motion Test", "How soon and how steadily each movement is recognised."],
  target: [
    "Target Achievement Control",
    "Steer the hand to a target and keep it there. Wrong movements must be undone.",
  ],
};
const [LEAST_CHANGE, LEAST_CHANGE_S] = [0.005, 0.05]; // a test counts one decision in 0.1 s
const LESS_IS_BETTER = ["selection_s", "completion_s", "wrong_movement"];
const written = (name, value) =>
  name.endsWith("_s") ? seconds(value) : percent(value, name === "wrong_movement" ? 1 : 0);

// Tells a test that has just given a result, which then goes at the top, from one that was stopped.
let resultsBefore = null;

function running(state) {
  const node = el("div.stack", el("p.note", "Relax. Waiting for the sensors."));
  let stage = null;
  const draw = (frame) => {
    const { prompt, trial, rules } = frame.progress;
    if (!prompt && !trial) return;
    if (!stage) fill(node, (stage = trial ? trialStage(rules.test) : recording(state, new Map(state.actions))).nodes);
    stage.draw(frame);
  };
  return { nodes: node, draw };
}

function choices({ actions, movements }) {
  const tile = ([label, action]) =>
    el(
      "label.choice",
      el("input", { type: "checkbox", value: label, checked: true }),
      picture(label, action, 72),
      label,
    );
  const grips = el(
    "div.choices",
    actions.filter(([, action]) => action !== "rest" && movements.includes(action)).map(tile),
  );
  const [repetitions, rest] = [number(3, 1, 20), number(2, 0.1, 120, "any")];
  const hint = el(
    "p.soft.small",
    "Results are compared only between tests of the same movements. The profile check always takes them all.",
  );
  const settings = el(
    "details",
    el("summary", "Movements and repetitions"),
    el("div.stack", grips, el("div.row", field("Repetitions", repetitions), field("Rest, seconds", rest)), hint),
  );
  const start = (test) => {
    const labels = test === "follow-up" ? [] : [...grips.querySelectorAll(":checked")].map((box) => box.value);
    const first = grips.querySelector("input");
    first.setCustomValidity(labels.length || test === "follow-up" ? "" : "Choose at least one movement.");
    const wrong = settings.querySelector("input:invalid");
    if (!wrong)
      return act("tests/start", {
        rules: { test, labels, repetitions: repetitions.valueAsNumber, rest_s: rest.valueAsNumber },
      });
    settings.open = true;
    wrong.reportValidity();
  };
  const offer = ([test, [name, about]]) =>
    card(
      name,
      el("p.soft", about),
      el("button.primary.last", { ariaLabel: `Start ${name}`, onclick: () => start(test) }, "Start"),
    );
  return [el("div.columns.three", Object.entries(TESTS).map(offer)), settings];
}

function change(name, amount) {
  if (amount == null) return "";
  const size = written(name, Math.abs(amount));
  if (Math.abs(amount) < (name.endsWith("_s") ? LEAST_CHANGE_S : LEAST_CHANGE)) return "About the same";
  const way = amount < 0 === LESS_IS_BETTER.includes(name) ? "better" : "worse";
  return el(`span.${way}`, `${size.replace("%", "points")} ${way}`);
}

function details({ title: name, outcome, changes, compared_with: other }, { results, actions, words }) {
  const before = results.find((it) => it.number === other)?.outcome;
  const labels = Object.entries(outcome.by_label);
  const columns = Object.keys(labels[0]?.[1] ?? {});
  const rows = labels.map(([label, figures]) => [
    gripName(label, new Map(actions).get(label)),
    ...columns.map((it) => written(it, figures[it])),
  ]);
  const compared = before
    ? `Compared with ${when(before.made)}, profile ${before.profile}.`
    : "There is no earlier test like it to compare with.";
  return [
    el(
      "div",
      el("h2", `${name}: result`),
      el("p.soft.small", `${when(outcome.made)}, profile ${outcome.profile}. ${compared}`),
    ),
    outcome.advice && el("p.note", outcome.advice),
    el(
      "div.figures",
      Object.entries(outcome.figures).map(([it, value]) =>
        figure(written(it, value), words[it], change(it, changes[it])),
      ),
    ),
    table(["Grip", ...columns.map((it) => words[it])], rows),
  ];
}

function resultCards(state) {
  const latest = state.results.find((it) => it.outcome);
  const shown = latest && card("", details(latest, state));
  const show = (entry) => fill(shown, details(entry, state)).scrollIntoView({ behavior: "smooth" });
  const inShort = ([name, value]) =>
    value !== null && el("span", `${state.words[name]} `, el("strong", written(name, value)));
  const rows = state.results.map((entry) => [
    el("span.nowrap", when(entry.outcome?.made)),
    entry.title,
    entry.outcome && el("div.legend", Object.entries(entry.outcome.figures).map(inShort)),
    entry.outcome &&
      el(
        "div.row",
        button("Show", () => show(entry)),
      ),
  ]);
  const heading = el("div.row.spread", el("h2", "All results"), download("Download", "results"));
  return [shown, rows.length > 0 && card("", heading, table(["Made", "Test", "Figures", ""], rows))];
}

export function render(state) {
  if (state.working) {
    resultsBefore ??= state.results.length;
    return running(state);
  }
  const fresh = state.results.length > (resultsBefore ?? Infinity);
  resultsBefore = null;
  const none = card(
    "",
    el("p", "The tests need a profile."),
    el("div.row", link("Go to Calibrate", "#calibrate", "primary")),
  );
  const [offers, [latest, all]] = [state.fitting ? choices(state) : none, resultCards(state)];
  const heading = title("Tests", "The wearer moves a drawn hand. The real one is paused meanwhile.");
  return { nodes: [heading, fresh ? [latest, offers] : [offers, latest], all] };
}
