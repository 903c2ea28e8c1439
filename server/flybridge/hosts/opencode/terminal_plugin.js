// Written by `flybridge init`, and taken out by `flybridge init --remove`.
// Only OpenCode's terminal knows which agent and model the person has chosen. This tells plugins/flybridge.js, which
// runs flybridge-hook in another thread of the same process, and which wakes no session whose choice it has not heard.
import { createEffect, getOwner, onCleanup } from "solid-js"

// Returns the terminal's own state. A plugin is not handed it, so it is looked up among what surrounds a slot.
const terminalState = () => {
  const context = getOwner()?.context ?? {}
  const values = Object.getOwnPropertySymbols(context).map((key) => context[key])
  return values.find((value) => value?.agent?.current && value.model?.current && value.model.variant?.current)
}

const reportChoices = (api, state) => {
  const channel = new BroadcastChannel("flybridge.choices")
  channel.unref?.()
  createEffect(() => {
    const { name, params } = api.route.current
    if (name !== "session") return
    const agent = state.agent.current()?.name
    const { providerID, modelID } = state.model.current() ?? {}
    const model = modelID && { providerID, modelID, variant: state.model.variant.current() }
    channel.postMessage({ sessionID: params.sessionID, choice: agent && model && { agent, model } })
  })
  onCleanup(() => {
    channel.postMessage({ isOver: true })
    channel.close()
  })
}

export default {
  id: "flybridge",
  tui: async (api) => {
    const app = () => {
      const state = terminalState()
      if (state) reportChoices(api, state)
      return null
    }
    api.slots.register({ slots: { app } })
  },
}
