// The host's React, and the few things that every part builds with.
export const React = globalThis.rabisiteReact;
export const h = React.createElement;

// Registers `View` while the host has the slot. A slot that it lacks is no error.
export const fill = (ctx, options, View) => ctx.slots.inject(options.name, () => ctx.slots.register(options, View));

// Keeps what `register` adds to the slot for as long as `stockOf` finds the host's own entry, which may come late.
export function borrow(ctx, slot, stockOf, register) {
  ctx.slots.inject(slot, () => {
    let release = null;
    const follow = () => {
      if (stockOf()) release ??= register(stockOf());
      else if (release) release = void release();
    };
    const unsubscribe = ctx.slots.subscribe(slot, follow);
    follow();
    return () => {
      unsubscribe();
      release?.();
    };
  });
}

export class OrElse extends React.Component {
  state = { hasFailed: false };
  static getDerivedStateFromError = () => ({ hasFailed: true });

  render() {
    return this.state.hasFailed ? this.props.instead : this.props.children;
  }
}

export function store(value) {
  const listeners = new Set();
  const subscribe = (listener) => {
    listeners.add(listener);
    return () => listeners.delete(listener);
  };
  return {
    subscribe,
    get: () => value,
    set(next) {
      value = next;
      for (const listener of [...listeners]) listener();
    },
    use: (select = (whole) => whole) => React.useSyncExternalStore(subscribe, () => select(value)),
  };
}

export const iconOf = (d) => ({ size = 16 }) =>
  h("svg", { className: "rabisite-icon", width: size, height: size, viewBox: "0 0 16 16", "aria-hidden": true }, h("path", { d }));

export const PlanIcon = ({ size = 16 }) =>
  h("svg", { className: "rabisite-icon", width: size, height: size, viewBox: "0 0 16 16", "aria-hidden": true },
    h("path", { d: "m2 4.5 1.5 1.5 2.5-3M8.5 4.5H14M8.5 11H13" }),
    h("circle", { cx: 4, cy: 11, r: 1.7 }));
