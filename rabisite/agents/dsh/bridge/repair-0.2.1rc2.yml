# For `dsh --patch`, and only for the PyPI build deepseek-harness-runtime-bin 0.2.1rc2.
#
# That build packs the directory picker where its workspace controller cannot find it, so its browser
# interface never starts. The expression resolves that one import from where the package really is, and
# leaves the controller enabled.
- id: workspace-controller
  disabled: !!js |
    (() => {
      const picker = '@deepseek-ai/dsh-host-directory-picker'
      const parentURL = `file:///snapshot/node/node_modules/@deepseek-ai/dsh/node_modules/${picker}-browse/package.json`
      const resolve = (name, context, next) => next(name, name === picker ? { ...context, parentURL } : context)
      globalThis.rabisitePickerRepair ??= process.getBuiltinModule('module').registerHooks({ resolve })
      return false
    })()
