// Written by `flybridge init`, and taken out by `flybridge init --remove`.
// It passes OpenCode's events to flybridge-hook and applies the answer. With no answer, only a pause or a stop holds.
import { spawn } from "node:child_process"
import { appendFileSync, existsSync, readFileSync, writeFileSync } from "node:fs"
import { dirname, join, resolve as absolute } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"

const [PROGRAM, ...WORDS] = ["@COMMAND@"]
const SILENCE_MS = 30_000 // a hook that holds a paused agent keeps writing empty lines
const RESPITE_MS = 60_000 // after a hook has hung, so that not every step waits for the next
const UNATTENDED = process.env.FLYBRIDGE_UNATTENDED // Flybridge has started it, with no terminal
const PROMPT_SECONDS = "@SECONDS@"
const WAKE_SECONDS = 86_400
const WAKE = 2 // the exit code with which a waking hook hands over its stderr
const OWN_WORDS = 3 // the one with which it hands over what the person has just typed into Flybridge
const COPIES = (globalThis[Symbol.for("flybridge")] ??= new Map()) // which copy of this file serves each folder
const POLL_MS = 100
const REFUSALS = {
  paused: "The project's owner has paused this agent through Flybridge. Its tools work again once it is resumed.",
  stopped: "The project's owner has stopped this agent through Flybridge. It can end its turn with a short report.",
}

// Returns a map that follows the agent and the model that the person has chosen for each session, as
// flybridge-terminal.js reports them. It stays empty where OpenCode runs without its own terminal.
const followChoices = () => {
  const choices = new Map()
  const channel = new BroadcastChannel("flybridge.choices")
  channel.onmessage = ({ data }) => {
    if (data.isOver) choices.clear()
    else choices.set(data.sessionID, data.choice)
  }
  channel.unref?.()
  return choices
}
const CHOICES = (globalThis[Symbol.for("flybridge.choices")] ??= followChoices())

const option = (name) => (WORDS.includes(name) ? WORDS[WORDS.indexOf(name) + 1] : undefined)

// Returns undefined where a file is missing, unreadable or cannot be written.
const attempt = (work) => {
  try {
    return work()
  } catch {
    return undefined
  }
}

// Returns the nearest board. A worktree's is found through the repository that its .git file names.
const boardAround = (folder, followsGit = true) => {
  if (existsSync(join(folder, ".flybridge", "board.json"))) return join(folder, ".flybridge")
  const gitDir = followsGit && attempt(() => readFileSync(join(folder, ".git"), "utf8").match(/^gitdir: (.+)/)[1])
  if (gitDir) return boardAround(absolute(folder, gitDir), false)
  return dirname(folder) === folder ? undefined : boardAround(dirname(folder), followsGit)
}

// The board's small files, for when the hook gives no answer. Each has the form in which the hook reads or writes it.
const boardFiles = (directory) => {
  const named = option("--board") || process.env.FLYBRIDGE_BOARD
  const file = (...names) => join(named ? absolute(directory, named) : boardAround(directory), ...names)
  const now = () => `${JSON.stringify({ time: Date.now() / 1000 })}\n`
  const failure = (text) => `${new Date().toISOString()} opencode plugin: ${text.replace(/\s+/g, " ")}\n`
  return {
    controlOf: (id) => attempt(() => JSON.parse(readFileSync(file("cache", "signals", id), "utf8")).control),
    noteFault: (text) => attempt(() => appendFileSync(file("cache", "errors.log"), failure(text))),
    noteUnseenCall: () => attempt(() => writeFileSync(file("activity", "gap"), now())),
  }
}

export const Flybridge = async ({ client, directory }) => {
  if (!COPIES.has(directory)) COPIES.set(directory, import.meta.url)
  if (COPIES.get(directory) !== import.meta.url) return {} // OpenCode loads both the user's copy and the project's
  const sessions = new Map()
  const dialogs = new Map()
  const board = boardFiles(directory)
  let hungAt = -Infinity
  let notedAt = -Infinity

  const complain = (fault) =>
    client.app.log({ body: { service: "flybridge", level: "warn", message: `Flybridge: ${fault}` } }).catch(() => {})
  const guarded = (work) => (...given) => work(...given).catch((fault) => void complain(fault))

  const tellDoctor = (text) => {
    if (Date.now() - notedAt < RESPITE_MS) return
    notedAt = Date.now()
    board.noteFault(text)
  }

  // A hook that waits `beside` the agent cannot hold it up, so it may be silent for that many seconds.
  const run = (event, session, facts, { signal, beside, words = [] } = {}) =>
    new Promise((resolve) => {
      if (signal?.aborted || (!beside && Date.now() - hungAt < RESPITE_MS)) return resolve({})
      const { info, root, window } = session
      const payload = JSON.stringify({ cwd: directory, argv: process.argv, session: info, root, window, ...facts })
      const hook = spawn(PROGRAM, [...WORDS, "--event", event, ...words], { cwd: directory })
      const heard = { stdout: "", stderr: "" }
      let timer
      const stop = () => hook.kill()
      const end = (result) => {
        clearTimeout(timer)
        signal?.removeEventListener("abort", stop)
        resolve(result)
      }
      const fail = (fault) => {
        end({})
        complain(fault)
      }
      const giveUp = () => {
        if (!beside) {
          hungAt = Date.now()
          board.noteFault(`The hook hangs: it gave no answer to ${event} for ${SILENCE_MS / 1000} s.`)
        }
        hook.kill("SIGKILL")
        fail(`no answer to ${event}`)
      }
      const watch = () => {
        clearTimeout(timer)
        timer = setTimeout(giveUp, beside ? beside * 1000 : SILENCE_MS)
      }
      hook.on("error", (fault) => {
        tellDoctor(`The hook cannot be run: ${fault.message}`)
        fail(fault)
      })
      hook.on("close", (code) => {
        if (code > 0 && !beside) tellDoctor(`The hook failed with exit code ${code}: ${heard.stderr.trim().slice(-200)}`)
        end({ code, ...heard })
      })
      for (const name in heard) hook[name].setEncoding("utf8").on("data", (text) => (heard[name] += text))
      hook.stdout.on("data", watch)
      signal?.addEventListener("abort", stop)
      hook.stdin.on("error", () => {}).end(payload)
      watch()
    })

  const ask = async (...given) => {
    try {
      const { code, stdout } = await run(...given)
      if (code === 0) return (stdout.trim() && JSON.parse(stdout)) || {}
    } catch (fault) {
      complain(fault)
    }
    return { isMissing: true }
  }

  // Returns why a call is refused, as the hook would have. A paused agent's call waits first.
  const refusalWithoutHook = async (id, signal) => {
    const deadline = Date.now() + option("--hold") * 1000
    while (board.controlOf(id) === "paused" && !signal.aborted && Date.now() < deadline) await sleep(POLL_MS)
    return REFUSALS[board.controlOf(id)]
  }

  // OpenCode does not wait for an event's handler, so a session's steps wait for each other here.
  const inTurn = (session, work) => (session.queue = session.queue.then(guarded(work)))

  const find = async (id) => {
    if (sessions.has(id)) return sessions.get(id)
    const { data } = await client.session.get({ path: { id }, throwOnError: true })
    const root = data.parentID ? (await find(data.parentID)).root : id
    const info = { id, parentID: data.parentID, title: data.title }
    const fresh = { queue: Promise.resolve(), calls: new Map(), turn: {}, turnOver: new AbortController() }
    if (!sessions.has(id)) sessions.set(id, { info, root, ...fresh })
    return sessions.get(id)
  }

  // As the agent and the model that it last was, or a sub-agent that may only read would go on as one that may write.
  const prompt = guarded(async (session, text, more) => {
    const { agent, model, system } = session.message
    const parts = [{ type: "text", text, metadata: { flybridge: true } }]
    const body = { agent, model, variant: model?.variant, system, parts, ...more }
    await client.session.prompt({ path: { id: session.info.id }, body, throwOnError: true })
  })

  // Makes the session's next turn run as the person has chosen since its last. Returns false if that is not known.
  const adoptChoice = (session) => {
    const choice = !session.info.parentID && CHOICES.get(session.info.id)
    if (choice) session.message = { ...session.message, ...choice }
    return Boolean(choice)
  }

  const wake = guarded(async (session, facts) => {
    session.waker = new AbortController()
    const words = ["--wake", `${WAKE_SECONDS}`, "--own-words", "yes"]
    const options = { signal: session.waker.signal, beside: WAKE_SECONDS, words }
    const { code, stderr } = await run("session.idle", session, facts, options)
    if (code !== WAKE && code !== OWN_WORDS) return
    // If the choice is no longer known, no turn begins. Hooks deliver the person's own words later.
    const mayBegin = adoptChoice(session)
    if (code === WAKE) await prompt(session, stderr, { noReply: !mayBegin })
    else if (mayBegin) await prompt(session, stderr, { parts: [{ type: "text", text: stderr }] })
  })

  const rest = (session) => {
    const turn = session.turn
    closeDialogsOf(session)
    session.turnOver.abort()
    Object.assign(session, { busy: false, unsettled: true, turn: {}, turnOver: new AbortController() })
    inTurn(session, async () => {
      const helpers = [...sessions.values()].filter((one) => one !== session && one.root === session.info.id)
      const alone = !helpers.some((one) => one.busy || one.unsettled)
      const facts = { ...turn, alone, knowsChoice: Boolean(CHOICES.get(session.info.id)) }
      const answer = await ask("session.idle", session, facts)
      session.unsettled = false
      session.lastWords = turn.words
      if (answer.refusal) {
        adoptChoice(session)
        session.heldBack = prompt(session, answer.refusal)
      } else if (answer.wakeable) wake(session, facts)
    })
  }

  // A sub-agent that mail has held back answers again, and its parent waits for that.
  const outcomeOf = async (metadata) => {
    const child = metadata?.background ? undefined : sessions.get(metadata?.sessionId)
    if (!child) return {}
    for (let seen; seen !== child.queue; await child.heldBack) await (seen = child.queue)
    const laterWords = child.heldBack && child.lastWords
    child.heldBack = undefined
    return { child: child.info.id, laterWords }
  }

  const openDialog = async (type, session, request) => {
    const closed = new AbortController()
    const facts = { request, ...session.calls.get(request.tool?.callID) }
    const answered = session.queue.then(() => ask(type, session, facts, { signal: closed.signal, beside: PROMPT_SECONDS }))
    dialogs.set(request.id, { session, facts, closed, answered })
    // The plugin's client has no method that answers a question, or gives a reason for a no.
    const kind = type.split(".")[0]
    const post = (verb, body) => client._client.post({ url: `/${kind}/${request.id}/${verb}`, body, throwOnError: true })
    const { reply } = await answered
    if (reply) await post("reply", reply)
    else if (UNATTENDED && !closed.signal.aborted) {
      // Nobody else could answer it.
      await (kind === "question" ? post("reject") : post("reply", { reply: "reject", message: "Nobody has answered." }))
    }
  }

  const closeDialog = (id, reply) => {
    if (!dialogs.has(id)) return
    const { session, facts, closed, answered } = dialogs.get(id)
    dialogs.delete(id)
    closed.abort()
    inTurn(session, () => answered.then(() => reply && ask("permission.replied", session, { ...facts, reply })))
  }

  const closeDialogsOf = (session) => dialogs.forEach((dialog, id) => dialog.session === session && closeDialog(id))

  const leave = (session) => {
    closeDialogsOf(session)
    session.turnOver.abort()
    return inTurn(session, async () => {
      session.waker?.abort()
      await ask("session.end", session, {})
    })
  }

  const onEvent = async ({ event: { type, properties: given } }) => {
    const session = sessions.get(given?.sessionID)
    if (!session) return
    switch (type) {
      case "session.status":
        if (given.status.type === "idle") return session.busy && rest(session)
        session.busy = true
        session.turn.error = undefined // it has recovered, as by compacting
        return
      case "session.error":
        return (session.turn.error = given.error)
      case "message.updated":
        if (given.info.role === "assistant") session.turn.message = given.info
        return
      case "message.part.updated": {
        const { callID, state } = given.part
        const call = state?.status === "error" && session.calls.get(callID)
        if (!call) return
        session.calls.delete(callID)
        return inTurn(session, async () => {
          await ask("tool.failed", session, { ...call, error: state.error, ...(await outcomeOf(state.metadata)) })
        })
      }
      case "permission.asked":
      case "question.asked":
        return openDialog(type, session, given)
      case "permission.replied":
      case "question.replied":
      case "question.rejected":
        return closeDialog(given.requestID, given.reply)
      case "session.compacted":
        return inTurn(session, () => ask(type, session, {}))
      case "session.deleted":
        sessions.delete(given.sessionID)
        return leave(session)
    }
  }

  const onMessage = async ({ sessionID }, { message, parts }) => {
    if (parts.some((part) => part.metadata?.flybridge)) return
    const session = await find(sessionID)
    const events = session.message ? ["chat.message"] : ["session.start", "chat.message"]
    Object.assign(session, { message, unsettled: true }) // it counts as running before OpenCode says so
    await session.queue
    const texts = parts.filter((part) => part.type === "text" && !part.synthetic).map((part) => part.text)
    for (const event of events) {
      const { context: text } = await ask(event, session, { texts })
      const id = `${parts.at(-1).id}f` // parts are ordered by their ids
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", synthetic: true, text })
    }
  }

  const beforeCall = guarded(async ({ tool, sessionID, callID }, { args }) => {
    const session = await find(sessionID)
    const call = { tool, callID, args }
    const { signal } = session.turnOver
    await session.queue
    const answer = await ask("tool.execute.before", session, call, { signal })
    const refusal = answer.isMissing ? await refusalWithoutHook(sessionID, signal) : answer.refusal
    if (signal.aborted) return "The turn was interrupted." // during a pause, which must not end in the call
    if (refusal) return refusal
    if (answer.isMissing) board.noteUnseenCall()
    session.calls.set(callID, call)
    Object.assign(args, answer.args)
  })

  const afterCall = async ({ tool, sessionID, callID, args }, result) => {
    const session = await find(sessionID)
    session.calls.delete(callID)
    await session.queue
    const facts = { tool, callID, args, ...(tool === "task" && (await outcomeOf(result?.metadata))) }
    const { context: text } = await ask(result ? "tool.execute.after" : "tool.failed", session, facts)
    if (text && result.content) result.content.unshift({ type: "text", text }) // a long result loses its end
    else if (text) result.output += `\n\n${text}`
  }

  return {
    event: guarded(onEvent),
    "chat.message": guarded(onMessage),
    "chat.params": guarded(async ({ sessionID, agent, model }) => {
      const session = sessions.get(sessionID)
      if (session?.message?.agent === agent) session.window = model.limit.context
    }),
    "tool.execute.before": async (...given) => {
      const refusal = await beforeCall(...given)
      if (refusal) throw new Error(refusal) // which is how a plugin refuses a call
    },
    "tool.execute.after": guarded(afterCall),
    "experimental.text.complete": guarded(async ({ sessionID }, { text }) => {
      const { turn } = await find(sessionID)
      turn.words = turn.message?.summary ? "" : text
    }),
    "experimental.session.compacting": guarded(async ({ sessionID }) => {
      const session = await find(sessionID)
      await inTurn(session, () => ask("session.compacting", session, {}))
    }),
    "experimental.compaction.autocontinue": guarded(async ({ sessionID }) => {
      const session = await find(sessionID)
      const { context } = await ask("chat.message", session, { texts: [] })
      if (context) await prompt(session, context, { noReply: true })
    }),
    // With the password of a server that Flybridge has started, a command could answer its own agent's prompts.
    "shell.env": guarded(async (_, { env }) => {
      if (UNATTENDED) env.OPENCODE_SERVER_PASSWORD = ""
    }),
    dispose: guarded(async () => {
      COPIES.delete(directory)
      const all = [...sessions.values()]
      await Promise.all(all.map((session) => session.queue))
      await Promise.all(all.filter((session) => !session.info.parentID).map(leave))
    }),
  }
}
