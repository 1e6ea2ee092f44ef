import { download } from "../api.js";
import { bar, card, count, el, figure, table, title } from "../dom.js";

export const NAME = "Usage";
const [RECENT_DAYS, LISTED_DAYS] = [7, 90];
const FAULTS = new Map(
  Object.entries({
    stale: "sensor silent",
    device: "sensor unplugged",
    hand: "hand unplugged",
    frozen: "signal frozen",
    recalibrate: "grips not recognised",
    "suspect-channel": "sensor in doubt",
  }),
);

const total = (counts) => Object.values(counts).reduce((sum, it) => sum + it, 0);
const hours = (s) =>
  `${Math.floor(Math.round(s / 60) / 60)}\u00a0h\u00a0${String(Math.round(s / 60) % 60).padStart(2, "0")}\u00a0min`;

function counted(counts, name = (it) => it) {
  const parts = Object.entries(counts)
    .sort((a, b) => b[1] - a[1])
    .map(([key, amount]) => `${name(key)}\u00a0${amount}`);
  return el("div", total(counts), el("p.soft.small", parts.join(", ")));
}

function row(day, longestS) {
  const touchUps = {};
  for (const { result } of day.touch_ups) touchUps[result] = (touchUps[result] ?? 0) + 1;
  const faults = counted(day.faults, (code) => FAULTS.get(code) ?? code.replaceAll("-", " "));
  const worn = el("div", hours(day.worn_s), bar(day.worn_s / longestS));
  return [
    el("span.nowrap", day.date),
    worn,
    counted(day.grips),
    day.rejections,
    faults,
    day.releases,
    day.incidents,
    counted(touchUps),
  ];
}

export function render({ usage: { days, unreadable } }) {
  const heading = el(
    "div.row.spread",
    title("Usage", "How the hand is used, day by day."),
    days.length > 0 && download("Download", "usage"),
  );
  const damaged = unreadable.length > 0 && el("p.note.warn", `Left out, as damaged: ${unreadable.join(", ")}.`);
  if (!days.length)
    return {
      nodes: [
        heading,
        damaged,
        card("", el("p", "No use has been counted yet. Counting starts once the wearer has a profile.")),
      ],
    };
  const [recent, listed] = [days.slice(-RECENT_DAYS), days.slice(-LISTED_DAYS).reverse()];
  const sum = (of) => total(recent.map(of));
  const summary = el(
    "div.figures",
    figure(hours(sum((day) => day.worn_s) / recent.length), "Worn a day"),
    figure(Math.round(sum((day) => total(day.grips)) / recent.length), "Grips a day"),
    figure(
      Math.round(sum((day) => day.rejections) / recent.length),
      "Rejections a day",
      "Attempts that were too unclear to act on.",
    ),
    figure(
      sum((day) => total(day.faults)),
      "Faults",
    ),
  );
  const longestS = Math.max(3600, ...listed.map((day) => day.worn_s));
  const header = ["Day", "Worn", "Grips", "Rejections", "Faults", "Releases", "Incidents", "Touch-ups"];
  const more = days.length > listed.length && el("p.soft.small", `The download has all ${days.length} days.`);
  return {
    nodes: [
      heading,
      damaged,
      card(`The last ${count(recent.length, "day")} of use`, summary),
      card(
        "",
        table(
          header,
          listed.map((day) => row(day, longestS)),
        ),
        more,
      ),
    ],
  };
}
