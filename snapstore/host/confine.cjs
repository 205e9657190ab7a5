// Loaded before the host's own code in a trial, and in every Node process that the host starts.
const fs = require('node:fs')
const net = require('node:net')
const path = require('node:path')

const { home, variables, hostLocation, deferred } = require('./confine.json')

// A wrapper script may have chosen the live home.
process.env.DSH_HOME = home
// The user's folders change only here: version managers and pip's launcher need the real ones.
const isHost = file => fs.existsSync(file) && fs.realpathSync.native(file).startsWith(hostLocation)
if (hostLocation && [process.execPath, process.argv[1]].some(isHost)) Object.assign(process.env, variables)

// Every server binds loopback, whatever its row says. The host's own also takes a free port.
const { listen } = net.Server.prototype
const ports = new Set()
net.Server.prototype.listen = function (...args) {
  const [first] = args
  const options = first !== null && typeof first === 'object' ? first : { port: first }
  if (options.path || options.fd >= 0 || options._handle || options.handle) return listen.apply(this, args)
  if (typeof first === 'string' && Number.isNaN(Number(first))) return listen.apply(this, args)
  const free = typeof first === 'function' || new Error().stack.includes('dsh-host-webserver')
  const port = free ? 0 : options.port ?? 0
  // Two rows that want one port clash in a real start too.
  if (ports.has(String(port))) this.prependOnceListener('error', error => { error.message += ' (taken by another row)' })
  ports.add(String(port))
  const host = (options.host ?? args[1]) === '::1' ? '::1' : '127.0.0.1'
  return listen.call(this, { ...options, host, port }, ...args.filter(arg => typeof arg === 'function'))
}

// A dependency is copied when it is first imported; most never are.
const waiting = new Map(Object.entries(deferred))
const filter = file => path.basename(file) !== 'node_modules' && !/\.(d\.[cm]?ts|map)$/.test(file)
if (waiting.size) require('node:module').registerHooks?.({
  resolve(specifier, context, next) {
    const name = /^(@[^/]+\/)?[^/]*/.exec(specifier.replaceAll('\\', '/').split('node_modules/').pop())[0]
    for (const [live, copy] of waiting.get(name) ?? []) fs.cpSync(live, copy, { recursive: true, dereference: true, filter })
    waiting.delete(name)
    return next(specifier, context)
  },
})
