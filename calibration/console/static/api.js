// Addresses are relative, so each carries the token that is in the page's own.

import { el } from "./dom.js";

let fading;

export function toast(message, bad = false) {
  const node = document.getElementById("toast");
  Object.assign(node, { textContent: message, className: bad ? "bad" : "", hidden: false });
  node.onclick = () => (node.hidden = true);
  clearTimeout(fading);
  fading = setTimeout(node.onclick, bad ? 12000 : 4000);
}

/** Gets a view or, with a body, posts. Throws an Error in words for the clinician. */
export async function call(path, body) {
  const request = body && { method: "POST", body: JSON.stringify(body) };
  const response = await fetch(`api/${path}`, request).catch(() => null);
  const answer = await response?.json().catch(() => null);
  if (!response?.ok) throw new Error(answer?.error ?? "The console does not answer. Check that it is still running.");
  return answer;
}

/** Says `done`, or why it was refused. The view is drawn again when a frame says that something changed. */
export async function act(path, body = {}, done = "") {
  document.getElementById("toast").hidden = true;
  try {
    await call(path, body);
    if (done) toast(done);
    return true;
  } catch (error) {
    toast(error.message, true);
    return false;
  }
}

/** For questions that are asked on every change of a control: only the latest one's answer is used. */
export function asker(path, use, refused) {
  let latest = 0;
  return (body) => {
    const mine = ++latest;
    call(path, body).then(
      (answer) => mine === latest && use(answer),
      (error) => mine === latest && refused(error.message),
    );
  };
}

export function download(text, kind, number = 0) {
  return el(
    "a.button",
    {
      href: `files/${kind}/${number}`,
      download: "",
      onclick: () => toast("Preparing the file. It will be among the browser's downloads."),
    },
    text,
  );
}

/** Asks for a frame only when the browser is about to paint, so a hidden or stalled page asks for none. */
export function follow(onFrame, onLost) {
  const socket = new WebSocket(new URL("frames", location.href.replace(/^http/, "ws")));
  const askForOne = () => socket.readyState === WebSocket.OPEN && socket.send("");
  // With three asked for at a time, a slow network still carries the full rate.
  socket.onopen = () => [1, 2, 3].forEach(askForOne);
  socket.onmessage = ({ data }) => {
    requestAnimationFrame(askForOne);
    onFrame(JSON.parse(data));
  };
  socket.onclose = () => {
    onLost();
    setTimeout(follow, 2000, onFrame, onLost);
  };
}
