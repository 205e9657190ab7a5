// snapstore's guard. It forwards each tool call to one Python process, which decides.
// Written by `snapstore guard install`; removed by `snapstore guard uninstall`.
import { spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { createInterface } from 'node:readline'

export const name = 'snapstore-guard'
export const inject = ['tools']

// All that may run while the process is down.
const READ_ONLY = /^(read|read_image|glob|grep|web_search|web_fetch|ask_user_question|todo_write|job_list|job_output)$/
const START_MS = 30_000

function connect(config, onEnd) {
  const start = JSON.stringify({ config, launchers: [process.argv[1], process.execPath] })
  const child = spawn(config.python, ['-P', '-m', 'snapstore.guard.server', start], { windowsHide: true })
  const waiting = new Map()
  let count = 0
  let stderr = ''
  const write = (message) => child.stdin.write(JSON.stringify(message) + '\n')
  const end = (why) => {
    onEnd()
    for (const { reject } of [...waiting.values()]) reject(new Error(why))
  }
  child.on('error', (error) => end(error.message))
  child.on('close', (code, signal) => end(stderr.trim().split('\n').pop() || `it ended with ${signal ?? code}`))
  child.stdin.on('error', () => {})
  child.stderr?.on('data', (data) => (stderr = (stderr + data).slice(-1000)))
  createInterface({ input: child.stdout }).on('line', async (line) => {
    let message
    try {
      message = JSON.parse(line)
    } catch {
      return
    }
    const asker = waiting.get(message.id)
    if ('result' in message) return asker?.resolve(message.result)
    if ('error' in message) return asker?.reject(new Error(message.error))
    write({ id: message.id, answer: await asker?.answer(message).catch(() => null) ?? null })
  })
  // An idle guard must not keep the host alive.
  const hold = (verb) => [child, child.stdin, child.stdout, child.stderr].forEach((handle) => handle?.[verb]?.())
  return {
    close: () => child.stdin.end(),
    async request(message, signal, answer) {
      const id = ++count
      let abort
      try {
        return await new Promise((resolve, reject) => {
          waiting.set(id, { resolve, reject, answer })
          signal?.addEventListener('abort', (abort = () => reject(new Error('it gave no answer in time'))))
          hold('ref')
          write({ id, ...message })
        })
      } finally {
        signal?.removeEventListener('abort', abort)
        waiting.delete(id)
        if (!waiting.size) hold('unref')
      }
    },
  }
}

// What Python may ask of the host while it decides.
function questions(ctx, exec) {
  const session = exec.agent?.session
  const within = (seconds) => AbortSignal.any([exec.signal, AbortSignal.timeout(seconds * 1000)])
  return {
    async approval({ reason, seconds }) {
      const approval = ctx.get('approval')
      // With this policy the host says "rejected" without asking anyone.
      if (approval.effectivePolicy?.(session) === 'never') return 'unavailable'
      const { agent, name: toolName, callId } = exec
      return approval.request({ agent, toolName, callId, reason, signal: within(seconds) })
    },
    async requests() {
      const typed = session.deriveMessages().filter((message) => message.source?.kind === 'user')
      return typed.flatMap((message) => message.content).flatMap((block) => block.text ?? [])
    },
    async model({ system, prompt, seconds }) {
      const { provider, model } = session.requestHeader().config
      const content = [{ type: 'text', text: prompt }]
      const messages = [{ id: randomUUID(), role: 'user', content, source: { kind: 'plugin', plugin: name } }]
      const options = { provider, model, messages, system, sessionId: session.id, signal: within(seconds) }
      let text = ''
      for await (const chunk of ctx.get('llm').stream(options)) {
        if (chunk.type === 'text-delta') text += chunk.text
        if (chunk.type === 'finish') return chunk.reason.kind === 'stop' ? text : null
      }
    },
  }
}

export async function apply(ctx, config) {
  let link
  let hasTools = false
  const ours = new Set()
  const open = () => {
    const opened = (link ??= connect(config, () => link === opened && (link = undefined)))
    return opened
  }
  const forward = (op, exec) => {
    const session = exec.agent?.session
    const parameters = /^(bash|pwsh)$/.test(exec.name) && ctx.tools.get(exec.name, exec.agent)?.parameters?.properties
    // Older hosts run code in their own process, and so in their own folder.
    const worker = exec.name === 'run_code' && ctx.get('codeRuntime')
    const workspace = session?.header.cwd ?? process.cwd()
    const call = {
      name: exec.name,
      arguments: exec.arguments,
      workspace,
      cwd: worker ? process.cwd() : (session && ctx.get('workingDirectory')?.get(session)) ?? workspace,
      conversation: session?.header.id ?? '',
      persistent: Boolean(parameters && !parameters.workdir),
      language: exec.name === 'run_code' ? ((worker ?? ctx.get('ptcRuntime'))?.language ?? '') : '',
    }
    return open().request({ op, call, is_ours: ours.has(exec.name) }, exec.signal, async (asked) => questions(ctx, exec)[asked.question](asked))
  }
  const addTools = async () => {
    const tools = await open().request({ op: 'hello' }, AbortSignal.timeout(START_MS))
    const output = { schema: { type: 'string' }, render: (_, text) => [{ type: 'text', text }] }
    for (const tool of hasTools ? [] : tools) {
      // Another plugin may own the name; the guard works without that tool.
      if (ctx.tools.get(tool.name)) continue
      ctx.tools.register({ ...tool, output, execute: (_, exec) => forward('tool', exec) })
      ours.add(tool.name)
    }
    hasTools = true
  }

  const receipts = new WeakMap()
  const settle = (exec) => {
    const receipt = receipts.get(exec)
    receipts.delete(exec)
    return receipt && open().request({ op: 'after', receipt }).catch((error) => `snapstore guard: ${error.message}`)
  }
  ctx.on('tools/pre-execute', async (exec, next) => {
    try {
      if (!hasTools) await addTools()
      const { denial, receipt } = await forward('before', exec)
      if (denial) return { kind: 'deny', reason: denial }
      if (receipt) receipts.set(exec, receipt)
    } catch (error) {
      const reason = `snapstore's guard could not judge this call (${error.message}), so it was not run. ` +
        'Try once more; if that fails, ask the user to run `snapstore guard status`.'
      if (!READ_ONLY.test(exec.name)) return { kind: 'deny', reason }
    }
    return next()
  }, { prepend: true })
  ctx.on('tools/post-execute', async (exec, result, next) => {
    const text = await settle(exec)
    const decision = await next()
    if (!text || decision.kind !== 'accept' || 'value' in decision) return decision
    return { ...decision, content: [...(decision.content ?? result.content), { type: 'text', text: `\n${text}` }] }
  }, { prepend: true })
  // A call that fails in the pipeline skips post-execute.
  ctx.on('tools/result', (exec) => void settle(exec))
  ctx.effect(() => () => link?.close())
  await addTools().catch((error) => console.error(`snapstore's guard cannot run: ${error.message}`))
}
