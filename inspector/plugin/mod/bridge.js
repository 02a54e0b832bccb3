// Connects Claude Code to inspector. It passes each event to a Python process and does what that answers. Whenever
// there is no usable answer, the client carries on as it would without this plugin. Two events always get the same
// answer, and start no process: a subagent is compacted by the client, and no summary is made in advance.
// inspector/live/protocol.py describes the requests and the replies.
import { settings } from './settings.js'

const PROTOCOL = 1
const PATIENCE_MS = settings.patienceMs
const POLL_MS = 1_000
// The arguments of the /compact that this plugin runs for a confirmed plan. It must never compact in another way.
const FOR_THE_PLAN = '(the plan from inspector)'
const RECALL = {
  name: 'recall',
  description:
    'Looks up earlier parts of this conversation that a compaction summarised or cleared. Use it before you guess, ' +
    'ask again or redo work. Give `query` to search the removed parts, or `round` to read one round in full.',
  inputSchema: {
    type: 'object',
    properties: {
      query: { type: 'string', description: 'A phrase, a name or a few words' },
      round: { type: 'integer', description: 'The number of a round, as a stub, a summary or a search gives it' },
      page: { type: 'integer', description: 'For a long round, the page to read (default 1)' },
    },
  },
  isDeferred: false,
  isReadOnly: true,
  isConcurrencySafe: true,
}

let loadedAt = 0 // when this session was started or resumed
let band = null // { colour, text, note }, as Python last described it
let planFile = '' // where a confirmed plan appears
let planSeenAt = 0 // the modification time of the last plan that a compaction was started for
let isInteractive = false
let isInspecting = false
let isRefreshing = false
let needsRefresh = false
let cacheTimer = null
let untold = '' // what the last compaction did, until the user has been shown it

// Runs inspector with one request, and returns its reply. Throws if there is none that answers this request.
async function ask($, request) {
  const id = `${await $.clock.now()}`
  const transcript = (await $.session.info()).transcriptPath
  const stdin = JSON.stringify({ protocol: PROTOCOL, id, transcript, ...request }, withoutLoneSurrogates)
  const argv = [...settings.python, '-m', 'inspector.plugin']
  const run = await (request.type === 'band'
    ? runUnattended($, argv, stdin)
    : $.process.run(argv, { stdin, timeoutMs: PATIENCE_MS }))
  if (run.exitCode !== 0) throw new Error(run.stderr.trim().split('\n').pop() || `exit code ${run.exitCode}`)
  const reply = JSON.parse(run.stdout)
  if (reply?.id !== id) throw new Error('its answer was not to this request')
  return reply
}

// Does what `$.process.run` does. But a headless client holds its next prompt for that call, and not for a spawn.
async function runUnattended($, argv, input) {
  const child = $.process.spawn({ argv, input })
  const output = { stdout: '', stderr: '' }
  let timer
  const timedOut = new Promise((resolve) => (timer = $.clock.after(PATIENCE_MS, () => resolve(null))))
  try {
    for (;;) {
      const piece = await Promise.race([child.next(), timedOut])
      if (!piece) throw new Error('it took too long')
      if (piece.done) return { ...output, exitCode: piece.value.code }
      output[piece.value.stream] += piece.value.text
    }
  } finally {
    timer.cancel()
    child.return().catch(() => {}) // This ends a process that still runs.
  }
}

function withoutLoneSurrogates(key, value) {
  return typeof value === 'string' ? value.toWellFormed() : value
}

function describe(error) {
  return `${error?.message ?? error}`.replace(/[\x00-\x1f\x7f-\x9f]+/g, ' ').slice(0, 200)
}

// Returns the client's own figures. Reading them makes no request to the model.
async function figures($) {
  const { context, promptCache } = await $.session.usage({ breakdown: 'summary' })
  const breakdown = context.breakdown
  if (!breakdown) return null
  return {
    model: breakdown.model,
    window: context.window,
    auto_compact_window: breakdown.rawMaxTokens,
    threshold: breakdown.autoCompactThreshold,
    categories: breakdown.categories.map(({ id, kind, tokens }) => ({ id, kind, tokens })),
    cache_is_warm: promptCache?.isWarm,
    cache_expires_ms: promptCache?.expiresAt,
  }
}

// The band ----------------------------------------------------------------------------------------------------------

// Has the band brought up to date behind the scenes. Nothing ever waits for that.
function refreshSoon($) {
  needsRefresh = true
  if (!isRefreshing) $.clock.after(0, () => refresh($))
}

async function refresh($) {
  if (isRefreshing) return
  isRefreshing = true
  while (needsRefresh) {
    needsRefresh = false
    try {
      const client = await figures($)
      const reply = await ask($, { type: 'band', client, is_shown: isInteractive })
      band = reply.band
      planFile = reply.plan_file
      cacheTimer?.cancel()
      const warmForMs = (client?.cache_expires_ms ?? 0) - (await $.clock.now())
      cacheTimer = band && warmForMs > 0 ? $.clock.after(warmForMs + POLL_MS, () => refreshSoon($)) : null
    } catch (error) {
      // Old figures would mislead. Whoever had a band learns why it has gone.
      if (band) band = { colour: 'gray', text: 'inspector does not answer', note: 'run `inspector install --check`' }
    }
  }
  isRefreshing = false
  $.ui.invalidate('ui.render')
}

function drawBand($, e) {
  const { Box, Text } = $.ui.resolve(e)
  const line = [h(Text, { color: band.colour }, band.text), h(Text, { dimColor: true }, ` ${band.note}`)]
  return h(Box, { paddingLeft: 2 }, h(Text, { wrap: 'truncate-end' }, ...line))
}

// Compaction --------------------------------------------------------------------------------------------------------

function outline(message) {
  return {
    handle: message.handle ?? '',
    role: message.role,
    calls: message.toolUses.map((call) => call.tool_use_id),
    results: (message.toolResults ?? []).map((result) => result.tool_use_id),
  }
}

// Returns the new conversation. In the reply, a number stands for that row of the old one.
function conversation(reply, e) {
  const messages = reply.rows.map((row) => (typeof row === 'number' ? e.messages[row] : row))
  const isRow = (row) => ['user', 'assistant'].includes(row?.role) && typeof row.text === 'string'
  if (!messages.length || !messages.every(isRow)) throw new Error('its answer was no conversation')
  return { messages }
}

// Logs a decision that Python could not log, in the form of inspector/live/decisions.py.
async function logWithoutPython($, e, startedMs, action, reason) {
  const is_subagent = Boolean(e.agentId)
  if (!is_subagent) untold = reason
  try {
    const decision = { version: 1, time: startedMs / 1000, trigger: e.trigger, action, reason, is_subagent }
    const folder = `${settings.liveFolder}/${await $.session.id()}/decisions`
    await $.fs.write(`${folder}/${startedMs}.json`, JSON.stringify(decision))
  } catch (error) {
    $.ui.log(`the decision could not be logged: ${describe(error)}`, { to: 'debug' })
  }
}

function noteLine(reply) {
  if (typeof reply.say === 'string') untold = reply.say
}

// Shows the line about a compaction. One that is shown during the hook ends up above the new conversation, out of sight.
function tell($) {
  if (untold) $.ui.log(untold)
  untold = ''
}

async function compact($, e, next) {
  const started_ms = await $.clock.now()
  if (e.agentId) {
    if (e.trigger !== 'precompute') await logWithoutPython($, e, started_ms, 'native', 'A subagent was compacted.')
    return next(e)
  }
  // A summary that is made in advance would be paid for and then not used.
  if (e.trigger === 'precompute') return { skip: 'inspector decides when the compaction is due' }

  const only_plan = e.instructions === FOR_THE_PLAN
  let request, reply
  try {
    const instructions = only_plan ? '' : (e.instructions ?? '')
    const rows = e.messages.map(outline)
    request = { type: 'compact', started_ms, trigger: e.trigger, instructions, only_plan, rows, client: await figures($) }
    reply = await ask($, request)
    if (reply.action === 'replace') {
      const compacted = conversation(reply, e)
      noteLine(reply)
      return compacted
    }
    if (reply.action === 'skip') return { skip: `${reply.say}` }
    const canSummarise = reply.action === 'summarise' && reply.head > 0 && reply.head <= e.messages.length
    if (!canSummarise && reply.action !== 'native') throw new Error('its answer named no action')
  } catch (error) {
    const failure = `inspector gave no usable answer (${describe(error)})`
    if (only_plan) return { skip: `The plan was not applied, because ${failure}.` }
    await logWithoutPython($, e, started_ms, 'native', `Claude Code's own compaction ran, because ${failure}.`)
    return next(e)
  }
  if (reply.action === 'summarise') return summarise($, e, next, request, reply)
  noteLine(reply)
  return next(e)
}

// Has the client's model summarise the first `head` rows, and inspector complete that summary.
async function summarise($, e, next, request, { head, state }) {
  async function complete(summary) {
    const reply = await ask($, { ...request, answer: { summary, state, loaded_ms: loadedAt } })
    const compacted = conversation(reply, e)
    noteLine(reply)
    return compacted
  }
  let answer
  try {
    answer = await next({ ...e, messages: e.messages.slice(0, head) })
  } catch (error) {
    if (next.signal.aborted) throw error
    // The model may have answered, though with nothing usable, so inspector is asked before the model is asked again.
    try {
      return await complete('')
    } catch {
      const reason = `Claude Code's own compaction ran, because the older part got no summary (${describe(error)}).`
      await logWithoutPython($, e, request.started_ms, 'native', reason)
      return next(e)
    }
  }
  if (!answer.messages) return answer // Another hook has blocked the compaction.
  try {
    const old = new Set(e.messages.map((message) => message.handle))
    return await complete(answer.messages.find((message) => !old.has(message.handle))?.text ?? '')
  } catch (error) {
    const reason = `The model's summary stands as it is, because inspector could not complete it (${describe(error)}).`
    await logWithoutPython($, e, request.started_ms, 'model_only', reason)
    return { messages: [...answer.messages, ...e.messages.slice(head)] }
  }
}

// Starts a compaction if the user has confirmed a plan. The client runs it once the turn has ended.
async function applyWaitingPlan($) {
  if (!planFile || isInspecting) return
  try {
    if (!(await $.fs.exists(planFile))) return
    const { mtimeMs } = await $.fs.stat(planFile)
    if (mtimeMs === planSeenAt) return
    planSeenAt = mtimeMs
    await $.command.run({ command: 'compact', args: FOR_THE_PLAN })
  } catch (error) {
    $.ui.log(`The plan waits for the next compaction (${describe(error)}).`)
  }
}

// /inspect and recall -----------------------------------------------------------------------------------------------

async function inspect($) {
  let text
  isInspecting = true
  try {
    const opened_ms = await $.clock.now()
    const before = await ask($, { type: 'inspect', client: await figures($) })
    planFile = before.plan_file
    text = before.say
    if (before.arguments) {
      const run = await $.process.run([...settings.python, ...before.arguments], { terminal: true, env: before.env })
      text = (await ask($, { type: 'inspected', opened_ms, exit_code: run.exitCode })).say
    }
  } catch (error) {
    text = `The app could not be opened here (${describe(error)}). Run \`inspector\` in another terminal.`
  }
  isInspecting = false
  $.clock.after(0, () => applyWaitingPlan($))
  return { text, isTextDisplayOnly: true }
}

async function recall($, { query, round, page }) {
  try {
    return { result: `${(await ask($, { type: 'recall', query, round, page })).text}` }
  } catch (error) {
    return { result: `Nothing could be recalled: ${describe(error)}` }
  }
}

export function register(on) {
  on('session.start', async ($, e, next) => {
    loadedAt = await $.clock.now()
    isInteractive = e.isInteractive
    await $.tool.register(RECALL)
    $.clock.every(POLL_MS, () => applyWaitingPlan($))
    refreshSoon($)
    const description = 'Chart this session, and choose what a compaction keeps'
    await $.command.register({ name: 'inspect', description, isTerminalOnly: true })
    return next(e)
  })
  on('session.compact', async ($, e, next) => {
    try {
      return await compact($, e, next)
    } finally {
      if (!isInteractive) tell($)
      // The screen and the file get the compaction only after this hook.
      $.clock.after(POLL_MS, () => {
        tell($)
        refreshSoon($)
      })
    }
  })
  // The figures move with each request and at the end of a turn, and /clear and /resume change the session.
  on('turn.step', async function* ($, e, next) {
    if (!e.agentId) tell($)
    if (band && !e.agentId) refreshSoon($)
    return yield* next(e)
  })
  on('session.measure', ($, e, next) => {
    refreshSoon($)
    return next(e)
  })
  on('classic.SessionStart', async ($, e, next) => {
    if (e.source === 'resume') loadedAt = await $.clock.now()
    $.clock.after(POLL_MS, () => refreshSoon($))
    return next(e)
  })
  on('ui.render', { component: 'AbovePrompt' }, ($, e, next) => (band && !e.props.hasSurvey ? drawBand($, e) : next(e)))
  on('command.run', { command: 'inspect' }, ($) => inspect($))
  on('tool.call', { tool: 'mcp__inspector__recall' }, ($, e) => recall($, e))
}
