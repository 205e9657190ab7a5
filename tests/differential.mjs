// Answers questions with the host's own libraries. Usage: node differential.mjs NODE_MODULES KIND < inputs.json
import { readFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { join } from 'node:path'

const [modules, kind] = process.argv.slice(2)
const require = createRequire(join(modules, 'anchor.js'))

const readers = {
  json: () => JSON.parse,
  layer() {
    const { JSON_SCHEMA, Type, load } = require('js-yaml')
    const expression = new Type('tag:yaml.org,2002:js', {
      kind: 'scalar',
      resolve: (text) => text !== null,
      construct: (text) => ({ __jsExpr: text }),
    })
    const schema = JSON_SCHEMA.extend(expression)
    return (text) => load(text, { schema })
  },
  settings: () => (text) => require('yaml').parse(text, { logLevel: 'error' }),
  range: () => ([version, range]) =>
    range.trim() !== '' && require('semver').satisfies(version, range, { includePrerelease: true }),
}

const read = readers[kind]()
const spellNumbers = (_, value) => (typeof value === 'number' && !isFinite(value) ? { number: `${value}` } : value)
for (const input of JSON.parse(readFileSync(0, 'utf8'))) {
  let answer = '[]'
  try {
    answer = JSON.stringify([read(input) ?? null], spellNumbers)
  } catch {
    // An empty list stands for a refusal.
  }
  console.log(answer)
}
