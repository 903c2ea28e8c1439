// Written by `flybridge init`. Copilot CLI loads it only with its experimental features on.
// It does the two things that no hook can: pass on your answer to a prompt, and wake an idle session for your message.
import { spawn } from "node:child_process";
import { joinSession } from "@github/copilot-sdk/extension";

const [program, ...words] = HOOK_COMMAND;
const WAKE = 2; // the exit code with which the hook hands over mail
const OWN_WORDS = 3; // the one with which it hands over what the person has just typed into Flybridge
const prompts = new Map(); // the hooks that wait for an answer, by request
let waker = null;
let locationKey; // the folder under which Copilot keeps what is always allowed in this project

// Only an extension with a handler is told of prompts. This one decides nothing, so the dialog stays.
const session = await joinSession({ onPermissionRequest: () => ({ kind: "no-result" }) });

Promise.resolve()
  .then(() => session.rpc.permissions.locations.resolve({ workingDirectory: process.cwd() }))
  .then((location) => (locationKey = location.locationKey))
  .catch(() => {});

function hook(options, facts, then) {
  const child = spawn(program, [...words, ...options]);
  const said = { stdout: "", stderr: "" };
  for (const stream of Object.keys(said)) {
    child[stream].setEncoding("utf8").on("data", (text) => (said[stream] += text));
  }
  // Whatever fails here, Copilot goes on as it would without Flybridge.
  child.on("error", () => {});
  child.stdin.on("error", () => {});
  child.on("close", (code) => then(code, said).catch(() => {}));
  child.stdin.end(JSON.stringify({ sessionId: session.sessionId, timestamp: Date.now(), cwd: process.cwd(), ...facts }));
  return child;
}

function watch() {
  waker ??= hook(["--event", "extensionWatch", "--wake", "86400", "--own-words", "yes"], {}, async (code, { stderr }) => {
    waker = null;
    if (code === OWN_WORDS || (code === WAKE && stderr.includes("[Flybridge]"))) await session.send({ prompt: stderr });
  });
}

session.on("permission.requested", ({ agentId, data: { requestId, permissionRequest, promptRequest, resolvedByHook } }) => {
  if (resolvedByHook) return;
  const passOn = async (_, { stdout }) => {
    if (prompts.delete(requestId) && stdout) {
      await session.rpc.permissions.handlePendingPermissionRequest({ requestId, result: JSON.parse(stdout) });
    }
  };
  const facts = { agentId, requestId, permissionRequest, promptRequest, locationKey };
  prompts.set(requestId, hook(["--event", "extensionPrompt"], facts, passOn));
});
session.on("permission.completed", ({ data: { requestId } }) => {
  prompts.get(requestId)?.kill();
  prompts.delete(requestId);
});
session.on("assistant.turn_start", watch);
session.on("session.idle", watch);
watch();
