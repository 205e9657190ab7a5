// A plugin row that tells snapstore how the start went, as one JSON event per line of a file.
import { appendFileSync } from 'node:fs'

// A host that restarts itself with the same arguments finds no variable, and the row does nothing.
const { events, trial, settleMs, owner } = JSON.parse(process.env.SNAPSTORE_PROBE ?? '{}')
delete process.env.SNAPSTORE_PROBE
// Loaded already, unless a wrapper script replaced NODE_OPTIONS.
if (trial) await import('./confine.cjs')
const [PENDING, LOADING, ACTIVE, FAILED] = [0, 1, 2, 3]

function report(event, fields) {
  try {
    appendFileSync(events, JSON.stringify({ event, ...fields }) + '\n')
  } catch {} // Never take a real host down.
}

function chain(error, seen = new Set()) {
  if (error === undefined || seen.has(error)) return []
  seen.add(error)
  const inner = [error?.cause, ...(error instanceof AggregateError ? error.errors : [])]
  const own = { message: String(error), stack: String(error?.stack ?? '') }
  return [own, ...inner.flatMap(cause => chain(cause, seen))]
}

async function trouble(entry) {
  const { fiber, options: { id, name } } = entry
  try {
    if (entry.disabled || fiber?.state === ACTIVE) return []
    if (entry._initTask || fiber?.state === LOADING) return [{ id, name, state: 'loading' }]
    if (fiber?.state === PENDING) {
      const missing = Object.keys(fiber.inject).filter(service => fiber.ctx.get(service) === undefined)
      return [{ id, name, state: 'waiting', missing }]
    }
    // Both repeat the error. A row that passes them has disposed of itself.
    await (fiber?.state === FAILED ? fiber.await() : entry.parent.tree.import(name))
    return []
  } catch (error) {
    return [{ id, name, state: 'failed', errors: chain(error) }]
  }
}

function providers({ reflect: { store } }) {
  const services = Reflect.ownKeys(store).map(key => store[key])
  return Object.fromEntries(services.map(({ name, fiber }) => [name, fiber.entry?.options.id]))
}

let applied = false

export function apply(ctx) {
  ctx.provide('snapstoreProbe', true)
  if (applied || !events) return
  applied = true
  const loader = ctx.get('loader')
  const survey = async (event, fields) =>
    report(event, { ...fields, rows: (await Promise.all([...loader.entries()].map(trouble))).flat() })
  const crash = error => report('crash', { errors: chain(error) })
  // The script comes first: by its size, Node itself would pass for the single executable.
  report('hello', { paths: [process.argv[1], process.execPath] })
  process.on('uncaughtExceptionMonitor', crash).on('unhandledRejection', crash)
  const pulse = setInterval(() => survey('loading'), 500).unref()
  // Keeps a trial's host alive while it settles, and no longer than snapstore itself.
  if (trial) setInterval(() => { try { process.kill(owner, 0) } catch { process.exit(1) } }, 1000)
  loader.await().then(async () => {
    clearInterval(pulse)
    await survey('ready', { providers: providers(ctx) })
    setTimeout(() => {
      process.off('uncaughtExceptionMonitor', crash).off('unhandledRejection', crash)
      survey('steady')
    }, settleMs).unref()
  }, crash)
}
