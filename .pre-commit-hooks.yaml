- id: snapstore-check
  name: snapstore check
  description: Refuse a commit that breaks a DeepSeek Harness home or plugin.
  entry: snapstore check --staged
  language: python
  pass_filenames: false
  always_run: true
