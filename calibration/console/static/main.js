// Each view exports `render(state)`, which gives its nodes and, if it moves, a `draw(frame)`.

import { act, call, follow } from "./api.js";
import { chime } from "./cue.js";
import { dialog, el, field, fill, select, write } from "./dom.js";
import { useSide } from "./hand.js";
import * as calibrate from "./views/calibrate.js";
import * as files from "./views/files.js";
import * as fit from "./views/fit.js";
import * as live from "./views/live.js";
import * as tests from "./views/tests.js";
import * as tune from "./views/tune.js";
import * as usage from "./views/usage.js";

const VIEWS = new Map(Object.entries({ live, fit, calibrate, tune, tests, usage, files }));
const STATES = {
  ready: ["Ready", "good"],
  waiting: ["Waiting for rest", "warn"],
  paused: ["Hand paused", ""],
  fault: ["Hand stopped", "bad"],
  recalibrate: ["Needs recalibrating", "bad"],
};

const [nav, main, pill, wearerButton, lost] = ["nav", "main", "#state", "#wearer", "#lost"].map((it) =>
  document.querySelector(it),
);
let shown = null;
let frame = null;
let loading = false;
let awake = null;

/** While a job runs, its view is the only one. */
function wanted() {
  const name = frame?.working || location.hash.slice(1);
  return VIEWS.has(name) ? name : "live";
}

async function refresh() {
  const current = shown?.name === wanted() && (!frame || frame.revision <= shown.revision);
  if (loading || current) return;
  loading = true;
  const [name, revision] = [wanted(), frame?.revision ?? -1];
  try {
    show(name, await call(name));
  } catch (error) {
    shown = { name, revision };
    fill(main, el("p.note.bad", error.message));
  }
  loading = false;
  for (const tab of nav.children) tab.ariaCurrent = tab.hash === `#${name}` ? "page" : null;
  refresh();
}

function show(name, state) {
  useSide(state.current?.side || state.fitting?.side);
  const { nodes, draw } = VIEWS.get(name).render(state);
  const trouble = state.trouble?.[0] === name && el("p.note.bad", { role: "alert" }, state.trouble[1]);
  if (shown?.name !== name || shown.working !== state.working) scrollTo(0, 0);
  if (shown?.working === "tests" && !state.working && !trouble) chime("done");
  shown = { name, draw, revision: state.revision, working: state.working };
  if (state.working) history.replaceState(null, "", `#${state.working}`);
  fill(main, trouble, nodes);
  write(wearerButton, `Wearer: ${state.wearer}`);
  wearerButton.onclick = () => chooseWearer(state);
  nav.inert = wearerButton.disabled = Boolean(state.working);
  keepAwake(Boolean(state.working));
  if (frame?.working === state.working) draw?.(frame);
}

/** A tablet that dims its screen would break off a calibration. Browsers allow this only on a secure address. */
function keepAwake(needed) {
  awake?.then((lock) => lock?.release());
  awake = needed ? navigator.wakeLock?.request("screen").catch(() => null) : null;
}

async function chooseWearer({ wearer, wearers }) {
  const known = select(
    [...new Set([wearer, ...wearers])].map((it) => [it, it]),
    wearer,
  );
  const fresh = el("input", { maxLength: 40, placeholder: "such as w017", autocapitalize: "off" });
  const about = el(
    "p.soft",
    "Each wearer has their own profiles and results. For a new one, the hand stays stopped until you calibrate.",
  );
  const fields = [field("Someone seen before", known), field("Or a new wearer: a code, never a name", fresh)];
  if (await dialog("Who is wearing the socket?", "Use this wearer", about, fields)) {
    act("wearer", { wearer: fresh.value.trim() || known.value });
  }
}

function showState(text, tone) {
  write(pill, text);
  pill.className = `pill ${tone}`;
}

function onFrame(latest) {
  frame = latest;
  lost.hidden = true;
  const { decision } = frame;
  if (!decision) showState("Service not running", "bad");
  else if (decision.state === "fault" && decision.fault === "no-profile") showState("Not calibrated", "warn");
  else showState(...STATES[decision.state]);
  refresh();
  if (frame.working === shown?.working) shown.draw?.(frame);
}

fill(
  nav,
  [...VIEWS].map(([name, view]) => el("a", { href: `#${name}` }, view.NAME)),
);
addEventListener("hashchange", refresh);
refresh();
follow(onFrame, () => {
  lost.hidden = false;
  showState("No connection", "bad");
});
